-------------------------------- MODULE Px86 --------------------------------
(***************************************************************************)
(* Intel-x86 persistency in its synchronous form (Raad et al. 2020; Khyzha *)
(* and Lahav 2021), with a cache line for each location.                   *)
(*                                                                         *)
(* Flushes and sfences pass through the store buffer, and act as they      *)
(* leave it. "fo" is clflushopt or clwb, and "fl" is clflush.              *)
(***************************************************************************)
EXTENDS Naturals, Sequences

CONSTANTS Thread, Loc, Value,
          Volatile \* the locations that are not persistent

VARIABLES buffer,  \* buffer[t]: t's stores, flushes and sfences, oldest first
          visible, \* visible[x]: the value that all can see
          pending, \* pending[x]: visible values that are not yet durable, oldest first
          marked,  \* marked[t][x]: how many of them t's next fence makes durable
          durable  \* durable[x]: what a crash would leave; if volatile, the initial value

memory == <<buffer, visible, pending, marked, durable>>

Entries == [kind : {"store"}, loc : Loc, value : Value]
           \cup [kind : {"fo", "fl"}, loc : Loc] \cup [kind : {"sfence"}]

TypeOK ==
    /\ buffer \in [Thread -> Seq(Entries)]
    /\ visible \in [Loc -> Value]
    /\ pending \in [Loc -> Seq(Value)]
    /\ marked \in [Thread -> [Loc -> Nat]]
    /\ durable \in [Loc -> Value]

Read(t, x) ==
    LET own == SelectSeq(buffer[t], LAMBDA e : e.kind = "store" /\ e.loc = x)
    IN  IF own = <<>> THEN visible[x] ELSE own[Len(own)].value

StartsFrom(image) ==
    /\ buffer = [t \in Thread |-> <<>>]
    /\ visible = image
    /\ pending = [x \in Loc |-> <<>>]
    /\ marked = [t \in Thread |-> [x \in Loc |-> 0]]
    /\ durable = image

Init == \E image \in [Loc -> Value] : StartsFrom(image)

-----------------------------------------------------------------------------

\* The oldest count[x] values of each queue become durable.
MakeDurable(queues, count) ==
    /\ durable' = [x \in Loc |-> IF count[x] = 0 THEN durable[x] ELSE queues[x][count[x]]]
    /\ pending' = [x \in Loc |-> SubSeq(queues[x], count[x] + 1, Len(queues[x]))]
    /\ marked' = [t \in Thread |-> [x \in Loc |->
                     IF marked[t][x] > count[x] THEN marked[t][x] - count[x] ELSE 0]]

Only(x, n) == [y \in Loc |-> IF y = x THEN n ELSE 0]
PendingWith(x, v) == IF x \in Volatile THEN pending ELSE [pending EXCEPT ![x] = Append(@, v)]

-----------------------------------------------------------------------------
(* The steps of a thread. A load returns Read(t, x), and changes nothing. *)

Issue(t, entry) ==
    /\ buffer' = [buffer EXCEPT ![t] = Append(@, entry)]
    /\ UNCHANGED <<visible, pending, marked, durable>>

Store(t, x, v) == Issue(t, [kind |-> "store", loc |-> x, value |-> v])
Clflushopt(t, x) == Issue(t, [kind |-> "fo", loc |-> x])
Clflush(t, x) == Issue(t, [kind |-> "fl", loc |-> x])
Sfence(t) == Issue(t, [kind |-> "sfence"])

Mfence(t) ==
    /\ buffer[t] = <<>>
    /\ MakeDurable(pending, marked[t])
    /\ UNCHANGED <<buffer, visible>>

\* A locked instruction is an mfence, a load and a store in one step.
Rmw(t, x, v) ==
    /\ buffer[t] = <<>>
    /\ MakeDurable(PendingWith(x, v), marked[t])
    /\ visible' = [visible EXCEPT ![x] = v]
    /\ UNCHANGED buffer

-----------------------------------------------------------------------------
(* The steps of the hardware, and of the world. *)

HoldsBack(earlier, later) ==
    CASE later.kind = "store"  -> earlier.kind \in {"store", "fl", "sfence"}
      [] later.kind = "fo"     -> \/ earlier.kind = "sfence"
                                  \/ earlier.kind \in {"store", "fl"} /\ earlier.loc = later.loc
      [] later.kind = "fl"     -> \/ earlier.kind \in {"store", "fl", "sfence"}
                                  \/ earlier.kind = "fo" /\ earlier.loc = later.loc
      [] later.kind = "sfence" -> TRUE

TakesEffect(t, e) ==
    CASE e.kind = "store"  -> /\ visible' = [visible EXCEPT ![e.loc] = e.value]
                              /\ pending' = PendingWith(e.loc, e.value)
                              /\ UNCHANGED <<marked, durable>>
      [] e.kind = "fo"     -> /\ marked' = [marked EXCEPT ![t][e.loc] = Len(pending[e.loc])]
                              /\ UNCHANGED <<visible, pending, durable>>
      [] e.kind = "fl"     -> MakeDurable(pending, Only(e.loc, Len(pending[e.loc])))
                              /\ UNCHANGED visible
      [] e.kind = "sfence" -> MakeDurable(pending, marked[t]) /\ UNCHANGED visible

Leave(t, n) ==
    /\ \A m \in 1..(n - 1) : ~HoldsBack(buffer[t][m], buffer[t][n])
    /\ TakesEffect(t, buffer[t][n])
    /\ buffer' = [buffer EXCEPT ![t] = SubSeq(@, 1, n - 1) \o SubSeq(@, n + 1, Len(@))]

\* The cache may write a line back at any time.
Persist(x) ==
    /\ pending[x] # <<>>
    /\ MakeDurable(pending, Only(x, 1))
    /\ UNCHANGED <<buffer, visible>>

Crash ==
    /\ buffer' = [t \in Thread |-> <<>>]
    /\ visible' = durable
    /\ pending' = [x \in Loc |-> <<>>]
    /\ marked' = [t \in Thread |-> [x \in Loc |-> 0]]
    /\ UNCHANGED durable

ThreadStep(t) ==
    \/ \E x \in Loc, v \in Value : Store(t, x, v) \/ Rmw(t, x, v)
    \/ \E x \in Loc : Clflushopt(t, x) \/ Clflush(t, x)
    \/ Sfence(t) \/ Mfence(t)

Background == (\E t \in Thread : \E n \in DOMAIN buffer[t] : Leave(t, n)) \/ (\E x \in Loc : Persist(x))

Next == (\E t \in Thread : ThreadStep(t)) \/ Background \/ Crash

Spec == Init /\ [][Next]_memory
=============================================================================
