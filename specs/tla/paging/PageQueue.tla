------------------------------ MODULE PageQueue ------------------------------
(***************************************************************************)
(* What PATH promises the operating system: the pages that it records      *)
(* arrive once each, and in order.                                         *)
(***************************************************************************)
EXTENDS Naturals, Sequences

CONSTANT Page

VARIABLES recorded, \* the accesses that passed the filter, oldest first
          handled   \* the accesses that the operating system has seen

Init == recorded = <<>> /\ handled = <<>>

Record == \E p \in Page : recorded' = Append(recorded, p) /\ UNCHANGED handled

Handle == /\ Len(handled) < Len(recorded)
          /\ handled' = Append(handled, recorded[Len(handled) + 1])
          /\ UNCHANGED recorded

Spec == Init /\ [][Record \/ Handle]_<<recorded, handled>>
=============================================================================
