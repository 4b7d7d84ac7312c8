------------------------------- MODULE MCMod -------------------------------
(* Bounds for Mod, and the programs that it is checked under. *)
EXTENDS Mod

CONSTANTS Program,  \* which of those below
          Nodes, MaxUpdates, MaxCrashes,
          Kills,    \* whether one of the crashes may be of the process alone
          AnyPlace  \* if FALSE, the lowest free nodes are taken, which reuses memory soonest

VARIABLE crashes

Push == <<"push">>
Pop == <<"pop">>
Replace == <<"replace">>
Assign(other) == <<"assign", other>>

MCName == IF Program = "mixed" THEN {"a", "b", "c"} ELSE {"a", "b"}
MCSiblings == IF Program \in {"siblings", "mixed"} THEN <<"a", "b">> ELSE <<>>
MCNode == 1..Nodes

MCChange ==
    CASE Program = "single"    -> {"a" :> Replace, "a" :> Push, "a" :> Pop, "b" :> Replace}
      [] Program = "two roots" -> {"a" :> Replace, "b" :> Replace}
      [] Program = "sharing"   -> {"b" :> Assign("a"), "a" :> Push, "a" :> Replace, "b" :> Pop}
      [] Program = "siblings"  -> {"a" :> Replace @@ "b" :> Assign("a"), "b" :> Replace}
      [] Program = "unrelated" -> {"a" :> Replace @@ "b" :> Assign("a"), "a" :> Replace}
      [] Program = "mixed"     -> {"a" :> Push @@ "c" :> Pop, "a" :> Pop @@ "b" :> Replace,
                                   "c" :> Assign("a"), "c" :> Push}

\* Every name starts as the list <<0>>, in a cell of its own.
MCFirstImage ==
    LET cell == "a" :> 1 @@ "b" :> 2 @@ "c" :> 3
        parent == Cardinality(Name) + 1
    IN  [x \in {WordAt(name) : name \in RootWord \cap Name} |-> Pointer(cell[x[1]])]
        @@ [x \in {At(cell[name]) : name \in Name} |-> Cell(0, Nil)]
        @@ (IF Siblings = <<>> THEN <<>>
            ELSE WordAt("parent") :> Pointer(parent) @@ At(parent) :> Parent(<<1, 2>>))
        @@ WordAt("log") :> Pointer(Nil) @@ [x \in {At(n) : n \in Node} |-> Blank]

MCPlacements(parts) ==
    LET all == {at \in [parts -> free] : Cardinality(Range(at)) = Cardinality(parts)}
        lowest == {at \in all : \A n \in Range(at), m \in free \ Range(at) : n < m}
    IN  IF AnyPlace \/ lowest = {} THEN all ELSE {CHOOSE at \in lowest : TRUE}

MCInit == Init /\ crashes = 0

Runs ==
    \/ \E t \in Thread : Recover(t) \/ Sync(t)
    \/ \E t \in Thread, change \in Change : updates < MaxUpdates /\ Update(t, change)
    \/ Step \/ \E x \in Loc : Persist(x)

\* Only the lock's holder reads, so a store that waits in its buffer changes nothing but when it
\* may persist. Draining at once therefore loses no image.
MCNext ==
    IF \E t \in Thread : buffer[t] # <<>>
    THEN (\E t \in Thread : Drain(t)) /\ UNCHANGED crashes
    ELSE \/ Runs /\ UNCHANGED crashes
         \/ crashes < MaxCrashes /\ crashes' = crashes + 1 /\ (Crash \/ (Kills /\ Kill))

MCSpec == MCInit /\ [][MCNext]_<<vars, crashes>>

Symmetry == Permutations(Thread)
=============================================================================
