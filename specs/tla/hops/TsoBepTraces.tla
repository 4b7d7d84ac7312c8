---------------------------- MODULE TsoBepTraces ----------------------------
(* Traces of TsoBep, from memory that is all zero. *)
EXTENDS TsoBepSteps, Traces

State ==
    [issued |-> issued, ordered |-> ordered, buffer |-> buffer, visible |-> visible,
     pending |-> pending, durable |-> durable]

TraceInit == TracesInit /\ StartsFrom([x \in Loc |-> 0])

TraceNext ==
    \E enabled \in {{s \in Steps(FreshValue) : ENABLED Take(s)}} :
        /\ TellState(State, durable, enabled)
        /\ \E s \in Choices(enabled) : Take(s) /\ Advance(s) /\ TellStep(s, Read, State)

=============================================================================
