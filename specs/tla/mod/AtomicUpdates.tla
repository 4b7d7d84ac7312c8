--------------------------- MODULE AtomicUpdates ---------------------------
(***************************************************************************)
(* What MOD promises. A heap is one state, updates replace it one at a     *)
(* time, and a crash leaves exactly one of the recent states.              *)
(*                                                                         *)
(* Number the states from 0. If k updates have returned, recovery yields   *)
(* state i, where                                                          *)
(*                                                                         *)
(*     k - MaxLost <= i <= k, or i = k + 1 if an update was in progress,   *)
(*                                                                         *)
(* and no sync or recovery that had returned saw a later state than i.     *)
(* MOD has MaxLost = 1, and that is exact: it does not meet MaxLost = 0.   *)
(***************************************************************************)
EXTENDS Naturals, Sequences

CONSTANTS State,
          MaxLost \* how many updates that have returned a crash may undo

ASSUME MaxLost \in Nat

VARIABLES recent, \* the states that a crash may leave, oldest first
          call    \* what is in progress; recovery promises what a sync does

vars == <<recent, call>>

TypeOK == recent \in Seq(State) \ {<<>>} /\ call \in {"none", "update", "sync"}

Current == recent[Len(recent)]
Newest(n) == IF Len(recent) <= n THEN recent ELSE SubSeq(recent, Len(recent) - n + 1, Len(recent))
WithoutNewest == SubSeq(recent, 1, Len(recent) - 1)

Init == Len(recent) = 1 /\ recent[1] \in State /\ call = "none"

-----------------------------------------------------------------------------
(* The program's steps. *)

Update(state) ==
    /\ call = "none" /\ call' = "update"
    /\ recent' = Append(recent, state)

UpdateReturns ==
    /\ call = "update" /\ call' = "none"
    /\ recent' = Newest(MaxLost + 1)

Sync ==
    /\ call = "none" /\ call' = "sync"
    /\ UNCHANGED recent

SyncReturns ==
    /\ call = "sync" /\ call' = "none"
    /\ recent' = <<Current>>

-----------------------------------------------------------------------------
(* The world's. Either may interrupt anything, recovery included. *)

\* The first crash decides: those that interrupt its recovery leave the same state.
Crash ==
    /\ \E i \in DOMAIN recent : recent' = <<recent[i]>>
    /\ call' = "sync"

\* The process dies and the machine does not. No update that returned is lost.
Kill ==
    /\ recent' = recent \/ (call = "update" /\ recent' = WithoutNewest)
    /\ call' = "sync"

\* The first line is `\E state \in State : Update(state)`, in a form that needs no search.
Next ==
    \/ Current' \in State /\ Update(Current')
    \/ UpdateReturns \/ Sync \/ SyncReturns \/ Crash \/ Kill

Spec == Init /\ [][Next]_vars
=============================================================================
