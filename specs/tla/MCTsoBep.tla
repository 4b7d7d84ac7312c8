------------------------------ MODULE MCTsoBep ------------------------------
(* TsoBep under every program that makes at most MaxStores stores between crashes. *)
EXTENDS TsoBep, FiniteSets, TLC

CONSTANT MaxStores

StoresMade == Cardinality({id \in Thread \X (1..MaxStores) : id[2] <= issued[id[1]]})

MCNext ==
    \/ \E t \in Thread, x \in Loc, v \in Value :
           StoresMade < MaxStores /\ (Store(t, x, v) \/ Rmw(t, x, v))
    \/ \E t \in Thread : Ofence(t) \/ \E x \in Loc : Load(t, x)
    \/ Background \/ Crash

MCSpec == Init /\ [][MCNext]_memory

Symmetry == Permutations(Thread) \cup Permutations(Loc \ Volatile)
=============================================================================
