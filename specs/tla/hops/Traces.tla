------------------------------- MODULE Traces -------------------------------
(***************************************************************************)
(* Which steps a machine takes for `perdure traces`, and how TLC tells of  *)
(* them. Each state that TLC explores is printed, and then each step from  *)
(* it, so the output is a graph.                                           *)
(***************************************************************************)
EXTENDS Integers, Sequences, TLC

CONSTANTS MaxStates,
          Mode,   \* "cover": every step; "random": one by lot; "script": the one given
          Count,  \* how many traces
          Length, \* the steps of a random trace; the instructions of a covered program
          Weight, \* Weight[name]: how many lots the steps of that name have between them
          Script  \* Script[trace]: its steps

VARIABLES trace, taken \* which trace this is, and how far it has come

TracesInit == trace \in 1 .. Count /\ taken = 0

\* No two stores of a trace write the same value.
FreshValue == taken + 1

IsInstruction(s) == s[1] \in {"store", "load", "rmw", "mfence", "ofence", "dfence"}

LOCAL Drawn(steps) ==
    LET lots == UNION {{<<name, i>> : i \in 1 .. Weight[name]} : name \in {s[1] : s \in steps}}
    IN  {RandomElement({s \in steps : s[1] = lot[1]}) : lot \in {RandomElement(lots)}}

Choices(enabled) ==
    CASE Mode = "script" -> IF taken < Len(Script[trace]) THEN {Script[trace][taken + 1]} ELSE {}
      [] taken > Length  -> {}
      [] taken = Length  -> {s \in enabled : IF Mode = "cover" THEN ~IsInstruction(s)
                                             ELSE s = <<"crash">>}
      [] Mode = "cover"  -> enabled
      [] Mode = "random" -> Drawn(enabled)

\* A covered run ends with its crash, and its hardware may take any number of steps.
Advance(s) ==
    /\ taken' = CASE Mode # "cover" \/ IsInstruction(s) -> taken + 1
                  [] s = <<"crash">>                    -> Length + 1
                  [] OTHER                              -> taken
    /\ UNCHANGED trace

Node(state) == <<trace, taken, IF Mode = "cover" THEN state ELSE 0>>

Tell(kind, value) == PrintT(kind \o " " \o ToString(value))

TellState(state, image, enabled) == Tell("at", Node(state)) /\ Tell("is", <<state, image, enabled>>)

\* Ends an action that takes step s, in which a load of x by t would return Read(t, x).
TellStep(s, Read(_, _), state) ==
    /\ Tell("step", <<s, IF s[1] \in {"load", "rmw"} THEN <<Read(s[2], s[3])>> ELSE <<>>>>)
    /\ Tell("to", Node(state)')

\* The whole graph is held in memory.
IsSmallEnough == taken > 0 => TLCGet("distinct") <= MaxStates

=============================================================================
