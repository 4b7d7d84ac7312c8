------------------------------- MODULE MruStack -------------------------------
(***************************************************************************)
(* One stack that predicts MRU's misses at every size of memory, beside    *)
(* the memories themselves. Azimi et al. (2007, section 4.1.1) rank the    *)
(* LRU stack's pages in reverse. The repair keeps a stack of its own, in   *)
(* which an access swaps its page with the top.                            *)
(***************************************************************************)
EXTENDS Naturals, Sequences, FiniteSets

CONSTANTS Page,
          Reversed \* TRUE for the paper's ranks

Size == 1..Cardinality(Page)

VARIABLES recency, \* the LRU stack: the pages seen so far, newest first
          swapped, \* the repaired stack
          memory   \* memory[m]: the pages that MRU keeps in m frames

vars == <<recency, swapped, memory>>

Init == recency = <<>> /\ swapped = <<>> /\ memory = [m \in Size |-> {}]

Newest(pages) == Head(SelectSeq(recency, LAMBDA q : q \in pages))

\* A new page starts below the bottom.
Swap(p) ==
    LET s == IF \E i \in DOMAIN swapped : swapped[i] = p THEN swapped ELSE Append(swapped, p)
    IN  [i \in DOMAIN s |-> IF i = 1 THEN p ELSE IF s[i] = p THEN s[1] ELSE s[i]]

Access(p) ==
    /\ recency' = <<p>> \o SelectSeq(recency, LAMBDA q : q # p)
    /\ swapped' = Swap(p)
    /\ memory' = [m \in Size |->
                    IF p \in memory[m] \/ Cardinality(memory[m]) < m THEN memory[m] \cup {p}
                    ELSE (memory[m] \ {Newest(memory[m])}) \cup {p}]

Spec == Init /\ [][\E p \in Page : Access(p)]_vars

Ranked == IF Reversed THEN [i \in DOMAIN recency |-> recency[Len(recency) + 1 - i]] ELSE swapped

RanksPredictMisses == \A m \in Size : memory[m] = {Ranked[i] : i \in DOMAIN Ranked \cap 1..m}
=============================================================================
