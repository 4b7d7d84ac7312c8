------------------------------- MODULE Frames -------------------------------
(***************************************************************************)
(* Who holds each frame of physical memory, and whose data is in it.       *)
(*                                                                         *)
(* This is the promise that every memory manager makes, whichever frames   *)
(* it chooses. A design extends this module, changes these variables only  *)
(* through these actions, and shows that its hardware lets a process reach *)
(* no frame but those it holds. refimpl/vm/frames.c is the same in C.      *)
(***************************************************************************)
CONSTANTS Process, Frame

VARIABLES holders, \* holders[f]: the processes that have been granted f
          entitled \* entitled[f]: those that may see what is in f; all, if it is clear

frames == <<holders, entitled>>

FramesTypeOK == holders \in [Frame -> SUBSET Process] /\ entitled \in [Frame -> SUBSET Process]

Free == {f \in Frame : holders[f] = {}}
HeldBy(p) == {f \in Frame : p \in holders[f]}

FramesInit == holders = [f \in Frame |-> {}] /\ entitled = [f \in Frame |-> Process]

-----------------------------------------------------------------------------
(* The kernel's steps. Each takes a set of frames, so that a batch is one step. *)

Clear(F) ==
    /\ F \subseteq Free
    /\ entitled' = [f \in Frame |-> IF f \in F THEN Process ELSE entitled[f]]
    /\ UNCHANGED holders

\* A frame needs clearing only if it has somebody else's data.
Grant(p, F) ==
    /\ F \subseteq Free
    /\ \A f \in F : p \in entitled[f]
    /\ holders' = [f \in Frame |-> IF f \in F THEN {p} ELSE holders[f]]
    /\ UNCHANGED entitled

\* As in fork: p lets q have its frames, data and all.
Share(p, q, F) ==
    /\ F \subseteq HeldBy(p)
    /\ holders' = [f \in Frame |-> IF f \in F THEN holders[f] \cup {q} ELSE holders[f]]
    /\ entitled' = [f \in Frame |-> IF f \in F THEN entitled[f] \cup {q} ELSE entitled[f]]

Release(p, F) ==
    /\ F \subseteq HeldBy(p)
    /\ holders' = [f \in Frame |-> IF f \in F THEN holders[f] \ {p} ELSE holders[f]]
    /\ UNCHANGED entitled

-----------------------------------------------------------------------------
(* A process's steps. *)

\* What a store does once the hardware has let it through. Memory checks nothing.
Store(p, f) == entitled' = [entitled EXCEPT ![f] = {p}] /\ UNCHANGED holders

\* The only stores that the hardware should let through.
Write(p, f) == holders[f] = {p} /\ Store(p, f)

-----------------------------------------------------------------------------
FramesNext ==
    \/ \E F \in SUBSET Frame :
           \/ Clear(F)
           \/ \E p \in Process : Grant(p, F) \/ Release(p, F) \/ \E q \in Process : Share(p, q, F)
    \/ \E p \in Process, f \in Frame : Write(p, f)

FramesSpec == FramesInit /\ [][FramesNext]_frames

NoLeak == \A f \in Frame : holders[f] \subseteq entitled[f]
=============================================================================
