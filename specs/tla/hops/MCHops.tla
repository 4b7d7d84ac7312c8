------------------------------- MODULE MCHops -------------------------------
(***************************************************************************)
(* HOPS under every program, up to the issue of its MaxStores-th store or  *)
(* read-modify-write. Loads and fences before that are not limited.        *)
(***************************************************************************)
EXTENDS HopsRefinement, FiniteSets

CONSTANTS Threads, PersistentLocs, VolatileLocs, \* how many of each
          LineSize,  \* locations in a cache line
          MaxStores,
          Evictions, \* FALSE for caches that never run out of room
          Prompt     \* TRUE to delay no Send, Ack or Report: see Urgent

VARIABLE stores \* stores[x]: how many x has had. Each writes the next number, so all differ.

MCThread == 0 .. Threads - 1
MCLoc == 0 .. PersistentLocs + VolatileLocs - 1
MCVolatile == PersistentLocs .. PersistentLocs + VolatileLocs - 1
MCValue == 0 .. MaxStores
MCLineOf(x) ==
    IF x < PersistentLocs THEN x \div LineSize
    ELSE PersistentLocs + (x - PersistentLocs) \div LineSize

StoresMade == Cardinality({<<x, n>> \in Loc \X (1 .. MaxStores) : n <= stores[x]})

\* Threads are alike, and so are locations that differ in neither line nor controller.
\* So they are numbered in the order of their first stores.
Writers == {t \in Thread : t = 0 \/ issued[t - 1] > 0}
Targets ==
    IF LineSize > 1 \/ WriteQueue THEN Loc
    ELSE {x \in Loc : x \in {0, PersistentLocs} \/ stores[x - 1] > 0}

Instructions ==
    IF StoresMade = MaxStores THEN {}
    ELSE {<<op, t, x, stores[x] + 1>> : op \in {"store", "rmw"}, t \in Writers, x \in Targets}
         \cup {<<"load", t, x>> : t \in Thread, x \in Loc}
         \cup {<<fence, t>> : fence \in {"mfence", "ofence", "dfence"}, t \in Thread}

Entries(c) == {persistBuffer[c][i] : i \in DOMAIN persistBuffer[c]}
Unmet(tuples) == {tuple \in tuples : ~Met(tuple)}
Awaited == Unmet(UNION {held[c] \cup UNION {e.tuples : e \in Entries(c)} : c \in Core})
ReportWouldMeet(tuple) == Reportable(tuple[1]) >= Beyond(tuple)

(***************************************************************************)
(* These steps are unseen, disable no other step, and only let others come *)
(* sooner. So a machine that takes them first still has every run that a   *)
(* program or a crash could tell apart, in far fewer states.               *)
(***************************************************************************)
Urgent ==
    {s \in EntrySteps("send", "waiting") : MaySend(s[2], s[3] + 1)}
    \cup EntrySteps("ack", "written")
    \cup {<<"report", tuple[1]>> : tuple \in {tuple \in Awaited : ReportWouldMeet(tuple)}}

Leisurely ==
    {<<"drain", c>> : c \in Core} \cup EntrySteps("write", "sent")
    \cup IF WriteQueue THEN {<<"retire", m>> : m \in Controller} ELSE {}

World ==
    (IF Prompt THEN {} ELSE {<<"crash">>} \cup {<<"report", c>> : c \in Core})
    \cup (IF Migration THEN {<<"switch", t, u>> : t, u \in Thread} ELSE {})
    \cup IF Evictions THEN {<<"evict", c, l>> : c \in Core, l \in Line}
                           \cup {<<"discard", l>> : l \in Line}
         ELSE {}

Choices(instructions) ==
    LET urgent == Urgent
    IN  IF Prompt /\ urgent # {} THEN {CHOOSE s \in urgent : TRUE}
        ELSE instructions \cup urgent \cup Leisurely \cup World

Counted(s) ==
    /\ Recorded(s)
    /\ stores' = IF s[1] \in {"store", "rmw"} THEN [stores EXCEPT ![s[3]] = @ + 1] ELSE stores

MCInit == RecordedStart([x \in Loc |-> 0]) /\ stores = [x \in Loc |-> 0]
MCNext == \E s \in Choices(Instructions) : Counted(s)
MCSpec == MCInit /\ [][MCNext]_<<vars, stores>>

\* A crash is checked as a step, but what follows it is just another start.
BeforeTheCrash == step[1] # "crash"

-----------------------------------------------------------------------------
(* The hardware never depends on a thread to get on with its work. *)

IsStuck ==
    /\ Awaited # {} \/ \E c \in Core : ~IsFlushed(c)
    /\ Urgent = {} /\ \A s \in Leisurely : ~ENABLED Take(s)

NoDeadlock == ~IsStuck

\* Weaker: if it is stuck, then an ofence by some thread would help.
NoCircularWait == IsStuck => \E tuple \in Awaited : localTS[tuple[1]] < Beyond(tuple)

-----------------------------------------------------------------------------
(***************************************************************************)
(* Timestamps grow without bound, but are only ever compared. TLC takes    *)
(* two states for the same if every comparison comes out alike. A tuple    *)
(* that is met stays met, and who shares a line matters only if it has an  *)
(* owner.                                                                  *)
(***************************************************************************)
Rank(c, ts) == Cardinality({i \in DOMAIN persistBuffer[c] : persistBuffer[c][i].ts < ts})

TuplesView(tuples) ==
    {<<a[1], Rank(a[1], Beyond(a)), localTS[a[1]] >= Beyond(a), ReportWouldMeet(a)>>
     : a \in Unmet(tuples)}

CoreView(c) ==
    <<Rank(c, localTS[c]), Met(<<c, localTS[c]>>), TuplesView(held[c]),
      [i \in DOMAIN persistBuffer[c] |->
          [persistBuffer[c][i] EXCEPT !.ts = Rank(c, @), !.tuples = TuplesView(@)]]>>

LineView(l) ==
    IF directory[l].owner = {} THEN <<Evictions /\ MissesLLC(l)>> ELSE <<directory[l], l>>

View == <<[c \in Core |-> CoreView(c)], [l \in Line |-> LineView(l)],
          cores, data, controllers, stores, History!memory>>

=============================================================================
