----------------------------- MODULE HopsTraces -----------------------------
(* Traces of Hops, from memory that is all zero. *)
EXTENDS HopsSteps, Traces

CONSTANT Lines \* each location's, in order

GivenLineOf(x) == Lines[x + 1]

State ==
    [coreOf |-> coreOf, writeBuffer |-> writeBuffer, localTS |-> localTS, globalTS |-> globalTS,
     ackedTS |-> ackedTS, held |-> held, persistBuffer |-> persistBuffer,
     directory |-> directory, data |-> data, queue |-> queue, device |-> device]

TraceInit == TracesInit /\ StartsFrom([x \in Loc |-> 0])

TraceNext ==
    \E enabled \in {{s \in Steps(FreshValue) : ENABLED Take(s)}} :
        /\ TellState(State, Image, enabled)
        /\ \E s \in Choices(enabled) : Take(s) /\ Advance(s) /\ TellStep(s, Read, State)

=============================================================================
