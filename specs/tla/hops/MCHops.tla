------------------------------- MODULE MCHops -------------------------------
(***************************************************************************)
(* HOPS under every program, up to the issue of its MaxStores-th store or  *)
(* read-modify-write. Loads and fences before that are not limited.        *)
(***************************************************************************)
EXTENDS HopsRefinement, FiniteSets

CONSTANTS Threads, PersistentLocs, VolatileLocs, \* how many of each
          LineSize,  \* locations in a cache line
          MaxStores,
          Writes,    \* how programs may write: "store", "rmw" or both
          Evictions, \* FALSE for caches that never run out of room
          Switches,  \* FALSE for threads that never change cores
          Narrow,    \* TRUE to hunt for a fault only where threads run one after another,
                     \* with no fence but ofence, as far as the first Write
          Prompt,    \* TRUE to delay no Send, Ack or Report: see Urgent
          Further    \* TRUE to search FurtherScopes as well

VARIABLES scope,  \* the limits that this run keeps to. It never changes
          stores, \* stores[x]: how many x has had. Each writes the next number, so all differ.
          turn    \* threads before this one have ended

MainScope ==
    [Threads |-> Threads, VolatileLocs |-> VolatileLocs, MaxStores |-> MaxStores, Writes |-> Writes,
     Evictions |-> Evictions, Switches |-> Switches, Narrow |-> Narrow]

(***************************************************************************)
(* Some faults show only with a fourth store, an eviction or a context     *)
(* switch. One scope with all three would be too large to search after     *)
(* every edit, so each has a narrow scope of its own.                      *)
(***************************************************************************)
FurtherScopes ==
    {[Threads |-> 3, VolatileLocs |-> 1, MaxStores |-> 4, Writes |-> {"rmw"},    \* H5, H6, H8
      Evictions |-> FALSE, Switches |-> FALSE, Narrow |-> TRUE],
     [Threads |-> 2, VolatileLocs |-> 1, MaxStores |-> 3, Writes |-> {"rmw"},    \* H7
      Evictions |-> TRUE, Switches |-> FALSE, Narrow |-> TRUE],
     [Threads |-> 3, VolatileLocs |-> 0, MaxStores |-> 3, Writes |-> {"rmw"},    \* H11
      Evictions |-> FALSE, Switches |-> TRUE, Narrow |-> TRUE]}

Scopes == {MainScope} \cup IF Further THEN FurtherScopes ELSE {}

MCThread == 0 .. Threads - 1
MCLoc == 0 .. PersistentLocs + VolatileLocs - 1
MCVolatile == PersistentLocs .. PersistentLocs + VolatileLocs - 1
MCValue == UNION {0 .. s.MaxStores : s \in Scopes}
MCMigration == \E s \in Scopes : s.Switches
MCLineOf(x) ==
    IF x < PersistentLocs THEN x \div LineSize
    ELSE PersistentLocs + (x - PersistentLocs) \div LineSize

StoresMade == Cardinality({<<x, n>> \in Loc \X (1 .. scope.MaxStores) : n <= stores[x]})

Running == {t \in Thread : turn <= t /\ t < scope.Threads}
Usable == {x \in Loc : x < PersistentLocs + scope.VolatileLocs}
Fences == IF scope.Narrow THEN {"ofence"} ELSE {"mfence", "ofence", "dfence"}

\* Threads are alike, and so are locations that differ in neither line nor controller.
\* So they are numbered in the order of their first stores.
Writers == {t \in Running : t = 0 \/ issued[t - 1] > 0}
Targets ==
    IF LineSize > 1 \/ WriteQueue THEN Usable
    ELSE {x \in Usable : x \in {0, PersistentLocs} \/ stores[x - 1] > 0}

LoadsAndFences == ({"load"} \X Running \X Usable) \cup (Fences \X Running)

Instructions ==
    IF StoresMade = scope.MaxStores THEN {}
    ELSE {<<op, t, x, stores[x] + 1>> : op \in scope.Writes, t \in Writers, x \in Targets}
         \cup LoadsAndFences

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
    \cup (IF scope.Switches THEN {<<"switch", t, u>> : t, u \in Thread} ELSE {})
    \cup IF scope.Evictions THEN {<<"evict", c, l>> : c \in Core, l \in Line}
                                 \cup {<<"discard", l>> : l \in Line}
         ELSE {}

Choices(instructions) ==
    LET urgent == Urgent
    IN  IF Prompt /\ urgent # {} THEN {CHOOSE s \in urgent : TRUE}
        ELSE instructions \cup urgent \cup Leisurely \cup World

Counted(s) ==
    /\ Recorded(s)
    /\ stores' = IF s[1] \in {"store", "rmw"} THEN [stores EXCEPT ![s[3]] = @ + 1] ELSE stores
    /\ turn' = IF scope.Narrow /\ s[1] \in {"store", "rmw", "load", "ofence"} THEN s[2] ELSE turn
    /\ UNCHANGED scope

MCInit ==
    /\ RecordedStart([x \in Loc |-> 0])
    /\ scope \in Scopes /\ stores = [x \in Loc |-> 0] /\ turn = 0

MCNext == \E s \in Choices(Instructions) : Counted(s)
MCSpec == MCInit /\ [][MCNext]_<<vars, scope, stores, turn>>

\* A crash is checked as a step, but what follows it is just another start.
RunGoesOn == step[1] # "crash" /\ ~(scope.Narrow /\ step[1] = "write")

-----------------------------------------------------------------------------
(* The hardware never depends on a thread to get on with its work. *)

IsStuck ==
    /\ \E c \in Core : ~IsFlushed(c)
    /\ Urgent = {} /\ \A s \in Leisurely : ~ENABLED Take(s)

NoDeadlock == ~IsStuck

\* The head of c's persist buffer cannot leave before the head of p's has.
WaitsFor(c, p) ==
    /\ persistBuffer[c] # <<>> /\ persistBuffer[p] # <<>>
    /\ \E a \in Head(persistBuffer[c]).tuples : a[1] = p /\ Head(persistBuffer[p]).ts < Beyond(a)

NoCircularWait == \A ring \in SUBSET Core \ {{}} : \E c \in ring : \A p \in ring : ~WaitsFor(c, p)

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
    IF directory[l].owner = {} THEN <<scope.Evictions /\ MissesLLC(l)>> ELSE <<directory[l], l>>

View == <<[c \in Core |-> CoreView(c)], [l \in Line |-> LineView(l)],
          cores, data, controllers, scope, stores, turn, History!memory>>

=============================================================================
