/*
 * Litmus tests. `perdure litmus --engine alloy` names the events, locations and values
 * E0, L0, V0 and so on, and adds a command that says which events each thread may perform.
 */
module litmus

open execution
open models
open util/ordering[Event] as E
open util/ordering[Location] as L
open util/ordering[Value] as V

sig Value {}

one sig Test {
  initial: Location -> lone Value,
  reads: Load -> one Value,
  writes: Store -> one Value
}

fact aLoadReturnsWhatItsSourceWrote {
  all load: Load |
    Test.reads[load] = (some rf.load implies Test.writes[rf.load] else Test.initial[load.loc])
}

-- The observer learns which stores to these locations are visible.
pred watches[locations: set Location] { Seen + Unseen = Store & loc.locations }

pred neverCrashes { no Survivor + Seen + Unseen }
