------------------------------ MODULE Partition ------------------------------
(***************************************************************************)
(* Greedy partitioning of memory by miss-rate curves (Azimi et al. 2007,   *)
(* sections 4.1.1 and 4.2), for every set of curves. A step takes one      *)
(* group of frames from the party with the least penalty, and gives it to  *)
(* the party with the greatest benefit.                                    *)
(***************************************************************************)
EXTENDS Integers

CONSTANTS Parties,   \* how many processes or regions
          Groups,    \* the size of memory
          MaxMisses,
          Section,   \* whose definitions of benefit and penalty: "4.1.1" or "4.2"
          Guarded,   \* whether a step needs the benefit to exceed the penalty; the paper is silent
          Convex     \* whether each further group is worth no more than the one before

Party == 1..Parties

VARIABLES curve, \* curve[p][m]: p's misses with m groups. It never changes
          share  \* share[p]: p's groups

Sum(f) == LET sum[p \in 0..Parties] == IF p = 0 THEN 0 ELSE sum[p - 1] + f[p] IN sum[Parties]

Curves == {c \in [0..Groups -> 0..MaxMisses] :
             /\ c[Groups] = 0  \* a constant added to a curve changes no decision
             /\ \A m \in 1..Groups : c[m] <= c[m - 1]
             /\ Convex => \A m \in 1..Groups - 1 : c[m] - c[m + 1] <= c[m - 1] - c[m]}

Shares == {s \in [Party -> 0..Groups] : Sum(s) = Groups}

Init == curve \in [Party -> Curves] /\ share \in Shares

\* The misses that p's mth group saves.
Worth(p, m) == IF m \in 1..Groups THEN curve[p][m - 1] - curve[p][m] ELSE 0

Benefit(p) == Worth(p, IF Section = "4.2" THEN share[p] + 1 ELSE share[p])
Penalty(p) == Worth(p, IF Section = "4.2" THEN share[p] ELSE share[p] + 1)

\* One party may have both the least penalty and the greatest benefit, so pairs are compared.
Pairs == {pair \in Party \X Party : pair[1] # pair[2] /\ share[pair[1]] > 0}
Gain(pair) == Benefit(pair[2]) - Penalty(pair[1])
Best == {pair \in Pairs : (Guarded => Gain(pair) > 0) /\ \A other \in Pairs : Gain(other) <= Gain(pair)}

Move == \E pair \in Best :
            /\ share' = [share EXCEPT ![pair[1]] = @ - 1, ![pair[2]] = @ + 1]
            /\ UNCHANGED curve

Spec == Init /\ [][Move]_<<curve, share>>

-----------------------------------------------------------------------------
Misses(s) == Sum([p \in Party |-> curve[p][s[p]]])

NoStepAddsMisses == [][Misses(share') <= Misses(share)]_share
EveryStepSavesMisses == [][Misses(share') < Misses(share)]_share
StopsOnlyAtTheBest == Best = {} => \A s \in Shares : Misses(share) <= Misses(s)
=============================================================================
