/*
 * Near misses: what an implementer might build who misread TSO-BEP in one point.
 * The conformance suite is the smallest tests that tell each from TSO-BEP.
 * `perdure compare` takes every predicate without parameters, and the comment above it.
 */
module variants

open execution
open tso
open epochs
open models

private fun opening: Event -> Event { earlierEpoch[Ofence + Dfence] }
private fun thenStores: Event -> Event { po :> Store }

private pred persistsBy[order: Event -> Event] {
  buffered[^(Persistent <: order :> Persistent), Dfence, Mfence]
}

-- An ofence orders nothing.
pred idleOfence { tsoBep[none, Dfence, Mfence] }

-- A load inherits no order from the store that it reads.
pred orderStaysInItsThread { persistsBy[co + opening] }

-- Order reaches a reader, but not the reader's later stores.
pred orderStopsAtTheReader { persistsBy[co + opening.*rf] }

-- Only persistent stores pass order on.
pred volatileStoresCarryNothing {
  persistsBy[co + (opening :> Persistent).*((Persistent <: rf) + (po :> Persistent))]
}

-- A store does not wait for what the store that it overwrites must follow.
pred overwritingOrdersNothing { persistsBy[ehb[Ofence + Dfence]] }

-- A dfence does not wait for durability.
pred hastyDfence { tsoBep[Ofence + Dfence, none, Mfence + Dfence] }

-- A load may pass a dfence.
pred loadsPassDfence {
  tso[Mfence]
  let order = vmo[Mfence + Dfence] | crashesAt[earliest[order], order, pmo[Ofence + Dfence], Dfence]
}

-- An mfence ends an epoch.
pred mfenceEndsAnEpoch { tsoBep[Ofence + Mfence, Dfence, Mfence] }

-- A read-modify-write starts a new epoch.
pred rmwEndsAnEpoch { tsoBep[Ofence + Rmw, Dfence, Mfence] }

-- An ofence waits for durability.
pred ofenceWaits { tsoBep[none, Ofence + Dfence, Mfence] }

-- An ofence empties the store buffer.
pred ofenceDrains { tsoBep[Ofence, Dfence, Mfence + Ofence] }

-- An ofence also orders the stores that its thread has read.
pred cumulativeOfence {
  persistsBy[co + (opening + rf.(po :> Ofence + Dfence).thenStores).*(rf + thenStores)]
}

-- A thread inherits order from the stores that it overwrites.
pred overwritingInheritsOrder { persistsBy[co + opening.*(rf + co + thenStores)] }

-- Stores persist in the closure of program order and reads-from.
pred causal { persistsBy[co + ^(po + rf)] }
