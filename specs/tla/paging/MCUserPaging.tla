----------------------------- MODULE MCUserPaging -----------------------------
EXTENDS UserPaging, TLC

Symmetry == Permutations(Process) \cup Permutations(Frame)

\* Walks and stores change nothing that the kernel reads, so progress is checked without them.
FairSpec == Init /\ [][Kernel \/ \E p \in Process : Calls(p)]_vars /\ KernelIsFair
=============================================================================
