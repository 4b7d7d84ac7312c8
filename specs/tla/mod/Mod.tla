-------------------------------- MODULE Mod --------------------------------
(***************************************************************************)
(* Minimally Ordered Durable datastructures (Haria 2019, sections 4.3 to   *)
(* 4.5) on the TSO-BEP machine. refimpl/mod/commit.c is the same protocol. *)
(*                                                                         *)
(* A thread takes the lock, reads what it needs, and lists the steps of    *)
(* its call in `todo`. It then takes them one by one, while stores drain   *)
(* and persist, and the machine may crash between any two.                 *)
(*                                                                         *)
(* Three additions can be switched off. Defers repairs Figure 4.9. Adopts  *)
(* is for a second writer, and Recounts for roots that share nodes.        *)
(***************************************************************************)
EXTENDS Heaps, TLC

CONSTANTS Thread,
          Change,     \* the updates: each gives some names an operation, as in Result below
          FirstImage,
          Fence,      \* the commit's: "dfence", as on x86, or "ofence"
          Defers,     \* old nodes are freed after the next fence, not at once
          Adopts,     \* the last commit's word is stored again by the thread that fences
          Recounts,   \* recovery counts references, and does not set each count to 1
          MaxLost     \* of the promise that is checked

ASSUME Fence \in {"dfence", "ofence"} /\ {Defers, Adopts, Recounts} \subseteq BOOLEAN

VARIABLES issued, ordered, buffer, visible, pending, durable \* the machine

VARIABLES writer,    \* the thread that holds the lock, or NoThread
          todo,      \* the steps left in its call
          count,     \* count[n]: references to node n. In DRAM, as are the next two
          free,
          unsettled  \* the words that may not be durable: none, or the last commit's

VARIABLES recent, call, \* ghosts: the variables of AtomicUpdates
          updates,      \* how many have begun, which gives each an item of its own
          fences        \* made by the call in progress

library == <<writer, todo, count, free, unsettled>>
ghosts == <<recent, call, updates, fences>>

NoThread == "nobody"
Lock == WordAt("lock")
Loc == {At(n) : n \in Node} \cup {WordAt(w) : w \in Word} \cup {Lock}

\* Value serves only the machine's own TypeOK and Next, which are not used here.
Machine == INSTANCE TsoBep WITH Volatile <- {Lock}, Strict <- FALSE, Value <- {}
memory == <<issued, ordered, buffer, visible, pending, durable>>
vars == <<memory, library, ghosts>>

\* The lock is free only once its holder's stores are visible, so this is what the next one reads.
Seen == Machine!Seen

Init ==
    /\ Machine!StartsFrom(FirstImage @@ Lock :> 0)
    /\ writer = NoThread /\ todo = <<>> /\ unsettled = {}
    /\ count = References(FirstImage) /\ free = Node \ Live(FirstImage)
    /\ recent = <<Contents(FirstImage)>> /\ call = "none" /\ updates = 0 /\ fences = 0

-----------------------------------------------------------------------------
(* The protocol, as lists of steps. *)

Write(x, value) == [do |-> "store", loc |-> x, value |-> value]
SetWord(w, n) == Write(WordAt(w), Pointer(n))
Order(fence) == [do |-> fence]
Free(nodes) == [do |-> "free", nodes |-> nodes]

\* Stores of one epoch, whose order does not matter.
RECURSIVE Each(_, _)
Each(set, step) ==
    IF set = {} THEN <<>>
    ELSE LET x == CHOOSE x \in set : TRUE IN <<step[x]>> \o Each(set \ {x}, step)

SetWords(roots) == Each(DOMAIN roots, [w \in DOMAIN roots |-> SetWord(w, roots[w])])

\* A fence covers only its own thread's stores. These make another thread's words its own.
Adopt(words) == SetWords([w \in words |-> Seen[WordAt(w)].to])

Retired == {n \in Node \ free : count[n] = 0}

\* After this the last commit is safe, and so nothing durable reaches what it retired.
Settle(fence) == Adopt(IF Adopts THEN unsettled ELSE {}) \o <<Order(fence), Free(Retired)>>

\* Figure 4.9a. It is also CommitSiblings, Figure 4.9b, whose one word is the parent's.
CommitSingle(roots) == Settle(Fence) \o SetWords(roots)

ApplyLog(roots, fence) == SetWords(roots) \o <<Order(fence), SetWord("log", Nil)>>

\* Figure 4.9c, with a redo log as its transaction.
CommitUnrelated(roots, log) ==
    Settle(Fence) \o <<SetWord("log", log), Order(Fence)>> \o ApplyLog(roots, Fence)

\* After a Kill, any word may be visible and not durable.
Recovery ==
    Adopt(Word) \o <<Order("dfence")>>
    \o IF Seen[WordAt("log")].to = Nil THEN <<>>
       ELSE ApplyLog(Logged(Seen), "dfence") \o <<Order("dfence")>>

-----------------------------------------------------------------------------
(* Updates. An operation is <<"push">>, <<"pop">>, <<"replace">> or <<"assign", other name>>. *)

\* What a change means, with no memory in it.
Result(state, change, item) ==
    [name \in Name |->
        IF name \notin DOMAIN change THEN state[name]
        ELSE CASE change[name][1] = "push"    -> <<item>> \o state[name]
               [] change[name][1] = "pop"     -> Tail(state[name])
               [] change[name][1] = "replace" -> <<item>> \o Tail(state[name])
               [] change[name][1] = "assign"  -> state[change[name][2]]]

\* It pops no empty list, and assigns no name the list that it has.
Applies(change) ==
    \A name \in DOMAIN change :
        CASE change[name][1] = "push"   -> TRUE
          [] change[name][1] = "assign" -> Top(Seen, name) # Top(Seen, change[name][2])
          [] OTHER                      -> Top(Seen, name) # Nil

WordsOf(change) == {WordOf(name) : name \in DOMAIN change}

\* What it needs a node for: new cells, a new parent, and a log if two words change.
Parts(change) ==
    {name \in DOMAIN change : change[name][1] \in {"push", "replace"}}
    \cup (WordsOf(change) \cap {"parent"})
    \cup IF Cardinality(WordsOf(change)) > 1 THEN {"log"} ELSE {}

Placements(parts) == {at \in [parts -> free] : Cardinality(Range(at)) = Cardinality(parts)}

Below(name) == Seen[At(Top(Seen, name))].links[1]

NewTop(change, at, name) ==
    CASE name \notin DOMAIN change  -> Top(Seen, name)
      [] name \in DOMAIN at         -> at[name]
      [] change[name][1] = "pop"    -> Below(name)
      [] change[name][1] = "assign" -> Top(Seen, change[name][2])

NewRoots(change, at) ==
    [w \in WordsOf(change) |-> IF w = "parent" THEN at[w] ELSE NewTop(change, at, w)]

\* A new cell links to the old ones below it: that is structural sharing.
Shadow(change, at, item) ==
    [part \in DOMAIN at |->
        CASE part = "log"    -> Log(NewRoots(change, at))
          [] part = "parent" -> Parent([i \in DOMAIN Siblings |-> NewTop(change, at, Siblings[i])])
          [] OTHER -> Cell(item, IF change[part][1] = "push" THEN Top(Seen, part) ELSE Below(part))]

\* The new versions are held before the old are dropped, so a shared node never reaches 0.
CountsAfter(roots, image) ==
    LET held == Counted(image, count, Each(DOMAIN roots, roots), 1)
    IN  Counted(image, held, Each(DOMAIN roots, [w \in DOMAIN roots |-> Root(Seen, w)]), -1)

Acquire(t, steps) ==
    /\ writer = NoThread /\ writer' = t
    /\ Machine!Rmw(t, Lock, 1)
    /\ todo' = steps

Update(t, change) ==
    /\ call = "none" /\ Applies(change)
    /\ \E at \in Placements(Parts(change)) :
       LET nodes == Shadow(change, at, updates + 1)
           roots == NewRoots(change, at)
           image == [x \in {At(n) : n \in Range(at)} |-> nodes[CHOOSE p \in DOMAIN at : At(at[p]) = x]]
           writes == Each(DOMAIN at, [p \in DOMAIN at |-> Write(At(at[p]), nodes[p])])
           commit == IF "log" \in DOMAIN at THEN CommitUnrelated(roots, at["log"])
                     ELSE CommitSingle(roots)
           unused == {n \in Node : count'[n] = 0}
       IN  /\ count' = CountsAfter(roots, image @@ Seen)
           /\ free' = free \ Range(at)
           /\ unsettled' = IF "log" \in DOMAIN at THEN {"log"} ELSE DOMAIN roots
           /\ Acquire(t, writes \o commit \o IF Defers THEN <<>> ELSE <<Free(unused)>>)
    /\ recent' = Append(recent, Result(recent[Len(recent)], change, updates + 1))
    /\ call' = "update" /\ updates' = updates + 1 /\ UNCHANGED fences

Sync(t) ==
    /\ call = "none" /\ call' = "sync"
    /\ unsettled # {} /\ unsettled' = {}
    /\ Acquire(t, Settle("dfence"))
    /\ UNCHANGED <<count, free, recent, updates, fences>>

\* Section 4.4: what the roots do not reach is free.
Recover(t) ==
    /\ call = "sync" /\ Acquire(t, Recovery)
    /\ count' = IF Recounts THEN References(Seen)
                ELSE [n \in Node |-> IF n \in Live(Seen) THEN 1 ELSE 0]
    /\ free' = Node \ Live(Seen)
    /\ UNCHANGED <<unsettled, ghosts>>

-----------------------------------------------------------------------------
(* The steps of a call. *)

Does(kind) == todo # <<>> /\ Head(todo).do = kind /\ todo' = Tail(todo)

StoreStep ==
    /\ Does("store") /\ Machine!Store(writer, Head(todo).loc, Head(todo).value)
    /\ UNCHANGED <<writer, count, free, unsettled, ghosts>>

FenceStep ==
    /\ \/ Does("dfence") /\ Machine!Dfence(writer)
       \/ Does("ofence") /\ Machine!Ofence(writer)
    /\ fences' = fences + 1
    /\ UNCHANGED <<writer, count, free, unsettled, recent, call, updates>>

FreeStep ==
    /\ Does("free") /\ free' = free \cup Head(todo).nodes
    /\ UNCHANGED <<memory, writer, count, unsettled, ghosts>>

Promise == INSTANCE AtomicUpdates WITH State <- [Name -> Seq(Nat)]

\* Releasing the lock ends no epoch.
Return ==
    /\ writer # NoThread /\ todo = <<>>
    /\ Machine!Rmw(writer, Lock, 0) /\ writer' = NoThread
    /\ Promise!UpdateReturns \/ Promise!SyncReturns
    /\ fences' = 0 /\ UNCHANGED <<todo, count, free, unsettled, updates>>

-----------------------------------------------------------------------------
(* The steps of the hardware, and of the world. *)

Drain(t) == Machine!Drain(t) /\ UNCHANGED <<library, ghosts>>
Persist(x) == Machine!Persist(x) /\ UNCHANGED <<library, ghosts>>

ProcessDies ==
    /\ writer' = NoThread /\ todo' = <<>> /\ unsettled' = {}
    /\ count' = [n \in Node |-> 0] /\ free' = {}
    /\ call' = "sync" /\ fences' = 0 /\ UNCHANGED updates

Crash == Machine!Crash /\ ProcessDies /\ recent' = <<Contents(durable)>>

\* The kernel drains a dead thread's buffer, but makes nothing durable.
Kill ==
    /\ \A t \in Thread : buffer[t] = <<>>
    /\ ProcessDies /\ UNCHANGED memory
    /\ recent' = IF Contents(Seen) = Promise!Current THEN recent ELSE Promise!WithoutNewest

Step == StoreStep \/ FenceStep \/ FreeStep \/ Return
Background == (\E t \in Thread : Drain(t)) \/ (\E x \in Loc : Persist(x))

Next ==
    \/ \E t \in Thread : Recover(t) \/ Sync(t) \/ \E change \in Change : Update(t, change)
    \/ Step \/ Background \/ Crash \/ Kill

Spec == Init /\ [][Next]_vars

-----------------------------------------------------------------------------
(* What is checked. *)

Refinement == Promise!Spec

\* A crash now would leave one whole recent state.
Atomic == Contents(durable) \in Range(recent)

\* Nothing that recovery would read can be overwritten, and nothing live can be handed out.
NoDanglingPointer ==
    /\ \A n \in Needed(durable) : durable[At(n)] # Blank /\ ~Machine!MayPersist(At(n))
    /\ call = "none" => Live(Seen) \cap free = {}
    /\ call = "none" /\ Fence = "dfence" => Needed(durable) \cap free = {}

ReadsSeeTheLastUpdate == call = "none" => Contents(Seen) = Promise!Current

CountsAreExact == call = "none" => count = References(Seen)

\* After a recovery or a sync, all is either live or free.
NoLeak == call = "none" /\ unsettled = {} => Node = Live(Seen) \cup free

\* CommitSingle and CommitSiblings fence once, whichever thread made the last commit.
OneFence == call = "update" /\ todo = <<>> /\ unsettled # {"log"} => fences = 1
=============================================================================
