-------------------------- MODULE RevocationTraces --------------------------
(***************************************************************************)
(* Revocation with each step written down, for the C model to replay.      *)
(* There is no Evict: so few blocks never push each other out of C's       *)
(* caches. C fills a cache as it reads, so LateFills must be FALSE.        *)
(***************************************************************************)
EXTENDS MCRevocation

VARIABLES step, \* the latest action's name and arguments
          maps  \* FlatMap of each process

As(description, action) == action /\ step' = description /\ maps' = [p \in Process |-> FlatMap(p)']

TraceInit == Init /\ step = <<"start">> /\ maps = [p \in Process |-> FlatMap(p)]

TraceNext ==
    \/ \E p \in Process, v \in Page :
           \/ \E f \in Frame : As(<<"mmap", p, v, f>>, Mmap(p, v, f))
           \/ As(<<"munmap", p, v>>, Munmap(p, v))
           \/ As(<<"mprotect", p, v>>, Mprotect(p, v))
           \/ \E q \in Process : As(<<"inherit", p, q, v>>, Inherit(p, q, v))
    \/ As(<<"wait">>, Wait)
    \/ As(<<"clear">>, ClearBitmap)
    \/ As(<<"invalidate">>, Invalidate)
    \/ As(<<"retire">>, Retire)
    \/ \E e \in Engine :
           \/ \E v \in Page : As(<<"issue", e, v>>, Issue(e, v))
           \/ As(<<"walk", e>>, Read(e) \/ LookInTlb(e) \/ RecordWalk(e))
           \/ As(<<"access", e>>, Access(e))

\* A simulation prints a function's values only once something has made TLC compute them.
Evaluated == <<vars, maps>> = <<vars, maps>>
=============================================================================
