--------------------------- MODULE HopsRefinement ---------------------------
(***************************************************************************)
(* HOPS implements TSO-BEP.                                                *)
(*                                                                         *)
(* TsoBep names its stores, and records which must persist before which.   *)
(* The hardware keeps only timestamps, so history variables keep those     *)
(* records. They never hold the hardware back, and every value that a      *)
(* program or a crash can see is mapped from the hardware.                 *)
(***************************************************************************)
EXTENDS HopsSteps

VARIABLES step, \* the hardware's latest step
          issued, ordered, buffer, visible, pending, durable

History == INSTANCE TsoBepSteps WITH Strict <- FALSE

vars == <<hardware, step, History!memory>>

ThreadOn(c) == CHOOSE t \in Thread : coreOf[t] = c

\* What a step of the hardware is to TSO-BEP.
Unseen == <<"unseen">>
Counterpart(s) ==
    CASE s[1] \in {"send", "ack", "report", "retire", "evict", "discard", "switch"} -> Unseen
      [] s[1] = "drain" -> <<"drain", ThreadOn(s[2])>>
      [] s[1] = "write" -> <<"persist", persistBuffer[s[2]][s[3] + 1].loc>>
      [] OTHER          -> s

RecordedStart(image) == StartsFrom(image) /\ History!StartsFrom(image) /\ step = <<"start">>

Recorded(s) ==
    /\ Take(s)
    /\ step' = s
    /\ \E a \in {Counterpart(s)} :
           IF a # Unseen /\ ENABLED History!Take(a) THEN History!Take(a)
           ELSE UNCHANGED <<issued, ordered, buffer, visible, pending, durable>>

-----------------------------------------------------------------------------
(* The refinement mapping. *)

MappedBuffer ==
    [t \in Thread |->
        LET stores == writeBuffer[coreOf[t]]
        IN  [i \in DOMAIN stores |->
                [buffer[t][i] EXCEPT !.loc = stores[i].loc, !.value = stores[i].value]]]

MappedVisible == [x \in Loc |-> [visible[x] EXCEPT !.value = data[x]]]

Abstract == INSTANCE TsoBepSteps
    WITH Strict <- FALSE, buffer <- MappedBuffer, visible <- MappedVisible, durable <- Image

ImplementsTsoBep == Abstract!Spec

(***************************************************************************)
(* That alone says little of loads and fences, which may leave TsoBep's    *)
(* state as it was. This is stronger, and quicker to check: each step is   *)
(* its own counterpart, and returns the same value.                        *)
(***************************************************************************)
StepIsMatched ==
    \E s \in {step'} : \E a \in {Counterpart(s)} :
        /\ IF a = Unseen THEN UNCHANGED Abstract!memory ELSE Abstract!Take(a)
        /\ s[1] \in {"load", "rmw"} => Read(s[2], s[3]) = Abstract!Read(s[2], s[3])

RefinesTsoBep == Abstract!Init /\ [][StepIsMatched]_vars

\* Whenever a thread's dfence can end, no store of that thread is still on its way.
DfenceIsDurable == \A t \in Thread : ENABLED Dfence(t) => Abstract!Owed(t) = {}

=============================================================================
