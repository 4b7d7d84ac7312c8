----------------------------- MODULE MCUserPaging -----------------------------
EXTENDS UserPaging, TLC

Symmetry == Permutations(Process) \cup Permutations(Frame)

\* Processes are alike, so progress is checked for one. Walks and stores change nothing that the
\* kernel reads, so they are left out.
Anyone == CHOOSE p \in Process : TRUE
FairSpec == Init /\ [][Kernel \/ \E p \in Process : Calls(p)]_vars /\ FairTo(Anyone)
GuaranteesAreMet == GuaranteeIsMet(Anyone)
=============================================================================
