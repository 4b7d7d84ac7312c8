------------------------------- MODULE TsoBep -------------------------------
(***************************************************************************)
(* TSO-BEP: buffered epoch persistency over x86-TSO (Haria 2019, section   *)
(* 3.3), as a memory system that any program can be run on.                *)
(*                                                                         *)
(*          Store              Drain                Persist                *)
(*         ------->  buffer  -------->  pending  ---------->  durable      *)
(*                                                                         *)
(* A store carries the set of stores that epoch-happen-before it and are   *)
(* not yet durable. It may persist once that set is empty.                 *)
(***************************************************************************)
EXTENDS Naturals, Sequences

CONSTANTS Thread, Loc, Value,
          Volatile, \* the locations that are not persistent
          Strict    \* TRUE for strict persistency, where persists follow visibility

ASSUME Volatile \subseteq Loc /\ Strict \in BOOLEAN

VARIABLES issued,  \* issued[t]: how many stores t has made, which gives each its id
          ordered, \* ordered[t]: the stores that t's next one must persist after
          buffer,  \* buffer[t]: t's stores that no other thread can see, oldest first
          visible, \* visible[x]: the value that all can see, and what its store waits for
          pending, \* pending[x]: visible stores that are not yet durable, oldest first
          durable  \* durable[x]: what a crash would leave; if volatile, the initial value

memory == <<issued, ordered, buffer, visible, pending, durable>>

StoreId == Thread \X Nat
Stores == [id : StoreId, loc : Loc, value : Value, after : SUBSET StoreId]

TypeOK ==
    /\ issued \in [Thread -> Nat]
    /\ ordered \in [Thread -> SUBSET StoreId]
    /\ buffer \in [Thread -> Seq(Stores)]
    /\ visible \in [Loc -> [value : Value, after : SUBSET StoreId]]
    /\ pending \in [Loc -> Seq(Stores)]
    /\ durable \in [Loc -> Value]

LOCAL Elements(sequence) == {sequence[i] : i \in DOMAIN sequence}

Pending == {s.id : s \in UNION {Elements(pending[x]) : x \in Loc}}

\* The thread's persistent stores that are not yet durable.
Owed(t) == {id \in Pending : id[1] = t}
           \cup {s.id : s \in {s \in Elements(buffer[t]) : s.loc \notin Volatile}}

\* What a load reads: its own thread's newest buffered store, or else memory.
Source(t, x) ==
    LET own == SelectSeq(buffer[t], LAMBDA s : s.loc = x)
    IN  IF own = <<>> THEN visible[x] ELSE own[Len(own)]

Read(t, x) == Source(t, x).value
Seen == [x \in Loc |-> visible[x].value]

StartsFrom(image) ==
    /\ issued = [t \in Thread |-> 0]
    /\ ordered = [t \in Thread |-> {}]
    /\ buffer = [t \in Thread |-> <<>>]
    /\ visible = [x \in Loc |-> [value |-> image[x], after |-> {}]]
    /\ pending = [x \in Loc |-> <<>>]
    /\ durable = image

Init == \E image \in [Loc -> Value] : StartsFrom(image)

-----------------------------------------------------------------------------
(* The steps of a thread. *)

\* Equation 3.10: what precedes the thread precedes its store.
NewStore(t, x, v, after) == [id |-> <<t, issued[t]>>, loc |-> x, value |-> v, after |-> after]

\* Equation 3.9: a load inherits what precedes the store it reads, but not that store.
OrderedAfterLoad(t, x) == ordered[t] \cup Source(t, x).after

BecomesVisible(store) ==
    LET s == IF Strict THEN [store EXCEPT !.after = Pending] ELSE store
    IN  /\ visible' = [visible EXCEPT ![s.loc] = [value |-> s.value, after |-> store.after]]
        /\ pending' = IF s.loc \in Volatile THEN pending
                      ELSE [pending EXCEPT ![s.loc] = Append(@, s)]

Store(t, x, v) ==
    /\ buffer' = [buffer EXCEPT ![t] = Append(@, NewStore(t, x, v, ordered[t]))]
    /\ issued' = [issued EXCEPT ![t] = @ + 1]
    /\ UNCHANGED <<ordered, visible, pending, durable>>

\* Returns Read(t, x).
Load(t, x) ==
    /\ ordered' = [ordered EXCEPT ![t] = OrderedAfterLoad(t, x)]
    /\ UNCHANGED <<issued, buffer, visible, pending, durable>>

\* Returns Read(t, x), and writes v in the same step.
Rmw(t, x, v) ==
    /\ buffer[t] = <<>>
    /\ BecomesVisible(NewStore(t, x, v, OrderedAfterLoad(t, x)))
    /\ ordered' = [ordered EXCEPT ![t] = OrderedAfterLoad(t, x)]
    /\ issued' = [issued EXCEPT ![t] = @ + 1]
    /\ UNCHANGED <<buffer, durable>>

\* Equation 3.4. It ends no epoch.
Mfence(t) ==
    /\ buffer[t] = <<>>
    /\ UNCHANGED memory

\* Equation 3.8. It never waits.
Ofence(t) ==
    /\ ordered' = [ordered EXCEPT ![t] = @ \cup Owed(t)]
    /\ UNCHANGED <<issued, buffer, visible, pending, durable>>

\* Section 3.2. With all earlier stores durable, there is nothing left to order.
Dfence(t) ==
    /\ buffer[t] = <<>>
    /\ Owed(t) = {}
    /\ UNCHANGED memory

-----------------------------------------------------------------------------
(* The steps of the hardware, and of the world. *)

\* Equation 3.3: stores become visible in program order.
Drain(t) ==
    /\ buffer[t] # <<>>
    /\ BecomesVisible(Head(buffer[t]))
    /\ buffer' = [buffer EXCEPT ![t] = Tail(@)]
    /\ UNCHANGED <<issued, ordered, durable>>

MayPersist(x) ==
    /\ pending[x] # <<>>           \* the oldest goes first: equations 3.5 and 3.6
    /\ Head(pending[x]).after = {} \* equation 3.7

Persist(x) ==
    /\ MayPersist(x)
    /\ LET done == Head(pending[x])
           Release(s) == [s EXCEPT !.after = @ \ {done.id}]
           ReleaseAll(queue) == [i \in DOMAIN queue |-> Release(queue[i])]
       IN  /\ durable' = [durable EXCEPT ![x] = done.value]
           /\ pending' = [y \in Loc |-> ReleaseAll(IF y = x THEN Tail(pending[y]) ELSE pending[y])]
           /\ buffer' = [t \in Thread |-> ReleaseAll(buffer[t])]
           /\ visible' = [y \in Loc |-> Release(visible[y])]
           /\ ordered' = [t \in Thread |-> ordered[t] \ {done.id}]
    /\ UNCHANGED issued

\* Only `durable` is left, and the machine starts again from it.
Crash ==
    /\ issued' = [t \in Thread |-> 0]
    /\ ordered' = [t \in Thread |-> {}]
    /\ buffer' = [t \in Thread |-> <<>>]
    /\ visible' = [x \in Loc |-> [value |-> durable[x], after |-> {}]]
    /\ pending' = [x \in Loc |-> <<>>]
    /\ UNCHANGED durable

ThreadStep(t) ==
    \/ \E x \in Loc : Load(t, x) \/ \E v \in Value : Store(t, x, v) \/ Rmw(t, x, v)
    \/ Mfence(t) \/ Ofence(t) \/ Dfence(t)

Background == (\E t \in Thread : Drain(t)) \/ (\E x \in Loc : Persist(x))

Next == (\E t \in Thread : ThreadStep(t)) \/ Background \/ Crash

Spec == Init /\ [][Next]_memory

-----------------------------------------------------------------------------

\* Persist order has no cycle, so no dfence waits for ever.
SomeStoreCanPersist == Pending # {} => \E x \in Loc : MayPersist(x)

\* Persist order agrees with visibility: a visible store waits only for visible ones.
WaitsOnlyForVisibleStores == \A x \in Loc : visible[x].after \subseteq Pending

=============================================================================
