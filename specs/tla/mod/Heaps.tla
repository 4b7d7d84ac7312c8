------------------------------- MODULE Heaps -------------------------------
(***************************************************************************)
(* What an image of a MOD heap means. Nothing here takes a step.           *)
(*                                                                         *)
(* Each name holds a list, the least structure whose versions share nodes. *)
(* A name has a root word of its own, or is a sibling: the word "parent"   *)
(* leads to a node that links to all of those. The word "log" is Nil, or   *)
(* leads to a node whose links replace some root words.                    *)
(***************************************************************************)
EXTENDS Integers, Sequences, FiniteSets

CONSTANTS Name,
          Siblings, \* a sequence of some of the names
          Node      \* the heap's addresses, which are used again and again

Nil == 0
Range(f) == {f[x] : x \in DOMAIN f}

ASSUME Range(Siblings) \subseteq Name /\ Node \subseteq Nat \ {Nil}

WordOf(name) == IF name \in Range(Siblings) THEN "parent" ELSE name
RootWord == {WordOf(name) : name \in Name}
Word == RootWord \cup {"log"}

\* Locations, and what they hold. A node is one location: its tearing is left to `perdure crash`.
At(n) == <<"node", n>>
WordAt(w) == <<w, Nil>>

Pointer(n) == [to |-> n]
Blank == [kind |-> "blank", links |-> <<>>]
Cell(item, next) == [kind |-> "cell", links |-> <<next>>, item |-> item]
Parent(tops) == [kind |-> "parent", links |-> tops]
Log(roots) == [kind |-> "log", links |-> <<>>, roots |-> roots]

-----------------------------------------------------------------------------
(* Reading. A damaged image still has a meaning, in which Garbage appears. *)

Garbage == <<-1>>

Kind(image, n) == IF n = Nil THEN "nil" ELSE image[At(n)].kind

Logged(image) ==
    LET log == image[WordAt("log")].to
    IN  IF Kind(image, log) = "log" THEN image[At(log)].roots ELSE <<>>

Root(image, w) == IF w \in DOMAIN Logged(image) THEN Logged(image)[w] ELSE image[WordAt(w)].to

\* The first cell of a name's list.
Top(image, name) ==
    LET root == Root(image, WordOf(name))
    IN  IF WordOf(name) = "parent" /\ Kind(image, root) = "parent"
        THEN image[At(root)].links[CHOOSE i \in DOMAIN Siblings : Siblings[i] = name]
        ELSE root

RECURSIVE Items(_, _, _)
Items(image, n, seen) ==
    IF n = Nil THEN <<>>
    ELSE IF Kind(image, n) # "cell" \/ n \in seen THEN Garbage
    ELSE <<image[At(n)].item>> \o Items(image, image[At(n)].links[1], seen \cup {n})

Contents(image) == [name \in Name |-> Items(image, Top(image, name), {})]

-----------------------------------------------------------------------------
(* Reachability and reference counts (Haria 2019, section 4.4). *)

RECURSIVE Closure(_, _)
Closure(image, nodes) ==
    LET more == (nodes \cup UNION {Range(image[At(n)].links) : n \in nodes \ {Nil}}) \ {Nil}
    IN  IF more = nodes THEN nodes ELSE Closure(image, more)

Live(image) == Closure(image, {Root(image, w) : w \in RootWord})

\* All that recovery reads.
Needed(image) == (Live(image) \cup {image[WordAt("log")].to}) \ {Nil}

References(image) ==
    LET links == UNION {{<<m, i>> : i \in DOMAIN image[At(m)].links} : m \in Live(image)}
    IN  [n \in Node |-> Cardinality({w \in RootWord : Root(image, w) = n})
                        + Cardinality({link \in links : image[At(link[1])].links[link[2]] = n})]

\* Adds `change`, 1 or -1, to each node's count. One that leaves or reaches 0 passes it on.
RECURSIVE Counted(_, _, _, _)
Counted(image, count, nodes, change) ==
    IF nodes = <<>> THEN count
    ELSE LET n == Head(nodes)
             onward == IF 0 \in {count[n], count[n] + change} THEN image[At(n)].links ELSE <<>>
         IN  IF n = Nil THEN Counted(image, count, Tail(nodes), change)
             ELSE Counted(image, [count EXCEPT ![n] = @ + change], onward \o Tail(nodes), change)
=============================================================================
