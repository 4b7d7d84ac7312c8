------------------------------- MODULE LruStack -------------------------------
(***************************************************************************)
(* The LRU stack with group headers (Azimi et al. 2007, section 3.2 and    *)
(* Algorithm 1). A page's rank should be its distance from the top, in     *)
(* whole groups. An access keeps it so by visiting one page a group: the   *)
(* one that is pushed across the group's boundary.                         *)
(*                                                                         *)
(* Three constants choose among readings of the paper. All FALSE is safe.  *)
(***************************************************************************)
EXTENDS Integers, Sequences

CONSTANTS Pages,       \* how many
          Group,       \* the pages in a group
          Decrements,  \* the prose lowers the ranks above the page; line 6 raises them
          Inclusive,   \* whether "for i = 0 to lruRank" visits lruRank too, against its comment
          MovesFirst   \* line 2 moves the page before line 5 follows the headers

Page == 1..Pages
None == 0

VARIABLES stack,  \* the pages, newest first
          rank,   \* rank[p]
          header  \* header[i]: the first page below group i, or None

vars == <<stack, rank, header>>

Groups == 0..(Pages - 1) \div Group
Depth(s, p) == CHOOSE i \in DOMAIN s : s[i] = p
Above(s, p) == IF p = None \/ Depth(s, p) = 1 THEN None ELSE s[Depth(s, p) - 1]

TrueRanks == [p \in Page |-> (Depth(stack, p) - 1) \div Group]
TrueHeaders == [i \in Groups |-> IF (i + 1) * Group < Pages THEN stack[(i + 1) * Group + 1] ELSE None]

Init == stack = [i \in Page |-> i] /\ rank = TrueRanks /\ header = TrueHeaders

Access(p) ==
    LET moved == <<p>> \o SelectSeq(stack, LAMBDA q : q # p)
        visited == {i \in Groups : i < rank[p] \/ (Inclusive /\ i = rank[p])}
        crosses(i) == Above(IF MovesFirst THEN moved ELSE stack, header[i])
    IN  /\ stack' = moved
        /\ header' = [i \in Groups |-> IF i \in visited THEN crosses(i) ELSE header[i]]
        /\ rank' = [q \in Page |->
                      IF q = p THEN 0
                      ELSE IF \A i \in visited : crosses(i) # q THEN rank[q]
                      ELSE IF Decrements THEN rank[q] - 1 ELSE rank[q] + 1]

Spec == Init /\ [][\E p \in Page : Access(p)]_vars

RanksAreDepths == rank = TrueRanks
HeadersMarkGroups == header = TrueHeaders
=============================================================================
