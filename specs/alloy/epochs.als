/* TSO-BEP (Haria 2019, section 3.3) and strict persistency, given which events are fences. */
module epochs

open execution
open tso

-- 3.8. Where a locked instruction stands for the dfence before it, it opens the next epoch.
fun earlierEpoch[epochEnds: set Event]: Event -> Event {
  Store <: (po :> epochEnds).*po :> Store
}

-- Epoch-happens-before: 3.8, carried onward by 3.9 and 3.10.
fun ehb[epochEnds: set Event]: Event -> Event { earlierEpoch[epochEnds].*(rf + po :> Store) }

-- Persist order: 3.5 and 3.6 for one location, 3.7 across locations.
fun pmo[epochEnds: set Event]: Event -> Event {
  ^(Persistent <: (co + ehb[epochEnds]) :> Persistent)
}

-- Stores that vmo leaves unordered could have become visible either way round.
fun strictPmo[draining: set Event]: Event -> Event { Persistent <: ^(vmo[draining]) :> Persistent }

pred crashesAt[happened: set Event, visibility, persistence: Event -> Event, dfences: set Event] {
  isInstant[happened, visibility]
  -- What survives is closed downward under persist order,
  persistence.Survivor in Survivor
  -- and holds every store that a completed dfence waited for.
  Persistent & po.(dfences & happened) in Survivor
}

pred buffered[persistence: Event -> Event, dfences, mfences: set Event] {
  tso[mfences + dfences]
  let visibility = vmo[mfences + dfences] |
    crashesAt[earliest[visibility], visibility, persistence, dfences]
}

pred tsoBep[ofences, dfences, mfences: set Event] {
  buffered[pmo[ofences + dfences], dfences, mfences]
}

pred strict[dfences, mfences: set Event] { buffered[strictPmo[mfences + dfences], dfences, mfences] }
