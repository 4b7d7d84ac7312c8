/*
 * Intel-x86 persistency in its synchronous form (Khyzha and Lahav 2021), with a line for
 * each location, given which events are fences and which are clflushopt or clwb.
 */
module px86

open execution
open tso

-- When an entry leaves the store buffer, where x86-TSO does not say already.
fun heldBack[sfences, barriers, opts: set Event]: Event -> Event {
  let inOrder = Store + Clflush, entries = inOrder + opts + sfences |
    po & ((Load + barriers + sfences) -> entries
          + entries -> (sfences + barriers)
          + inOrder -> inOrder
          + ((inOrder -> opts + opts -> Clflush) & sameLocation))
}

pred px86[sfences, mfences, opts: set Event] {
  tso[mfences]
  let barriers = mfences + Rmw,
      order = vmo[mfences] + heldBack[sfences, barriers, opts],
      happened = earliest[order],
      completed = (Clflush & happened) + (opts & po.((sfences + barriers) & happened))
  {
    isInstant[happened, order]
    -- A lost store became visible only after the completed flushes of its line.
    acyclic[order + ((completed -> Lost) & sameLocation)]
  }
}
