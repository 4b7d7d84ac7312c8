/*
 * Litmus tests. `perdure litmus --engine alloy` adds an atom for each event, location and
 * value, and a command that says which events each thread may perform.
 */
module litmus

open execution
open models

abstract sig Value {}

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
