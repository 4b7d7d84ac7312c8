/* Searching for executions that tell two models apart, for `perdure compare`. */
module synthesis

open execution
open tso
open epochs
open models

-- A litmus test can ask for exactly this crash, and has nothing in it that is plainly idle.
pred isTest {
  Location = Access.loc
  all location: Location | some Store & loc.location
  all location: (Seen + Unseen).loc | Store & loc.location in Seen + Unseen
}

------------------------------------------------------------------------------
/* The conformance suite: executions that TSO-BEP forbids only because of a crash. */

-- Plain TSO has suites of its own.
pred breaksOnlyPersistency { isLisa and tso[Mfence + Dfence] and not lisaOnTsoBep }
