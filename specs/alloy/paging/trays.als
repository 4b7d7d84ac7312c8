/*
 * Colors and trays (Jantz et al. 2013, sections 4, 6 and 7), as a way to choose the map of
 * dvm/frames. refimpl/vm/paging/trays.c is the same in C.
 *
 * The assertions about steps are inductive: they start from any sound state, so they cover runs of
 * every length. A Process atom is a process at one moment, and a step replaces it by another.
 */
module paging/trays

open dvm/frames

sig Rank {}
sig Zone {}

one sig Machine {
  // Interleaving spreads a frame's cache lines over several ranks.
  ranks: Frame -> some Rank,
  zone: Frame -> one Zone
}

pred sequential { all f: Frame | one Machine.ranks[f] }

// A tray is what one zone has in one rank. The kernel makes one wherever that is not nothing.
sig Tray { inZone: one Zone, inRank: one Rank }
fun frames[t: Tray]: set Frame { Machine.zone.(t.inZone) & Machine.ranks.(t.inRank) }
fact booted {
  all z: Zone, r: Rank |
    some Machine.zone.z & Machine.ranks.r implies one inZone.z & inRank.r else no inZone.z & inRank.r
}

// Node affinity is a color whose trays are those of one node.
sig Color { trays: some Tray }

sig Tenant extends Process {
  color: Page -> one Color,
  memnice: some Tray
} {
  holds = frame[Page]
}

sig State {
  running: set Tenant,
  freeList: Tray -> Frame
}

fun usable[p: Tenant, g: Page]: set Tray { p.color[g].trays & p.memnice }

// Each frame is held, or else on the free list of exactly one tray: its own.
pred partitioned[s: State] {
  all f: Frame | f in s.running.holds implies no s.freeList.f else one s.freeList.f
  all t: Tray | s.freeList[t] in frames[t]
}

// Every page is in a tray that both its color and its process allow.
pred confined[s: State] {
  all p: s.running, g: Page | some p.frame[g] implies some t: usable[p, g] | p.frame[g] in frames[t]
}

pred boot[s: State] {
  no s.running.holds
  all t: Tray | s.freeList[t] = frames[t]
}

pred becomes[s, t: State, p, q: Tenant] {
  p in s.running and q not in s.running
  t.running = s.running - p + q
}

pred sameGuidance[p, q: Tenant] { q.color = p.color and q.memnice = p.memnice }

// Frames that nobody holds any longer go back to their trays.
pred frees[s, t: State] {
  t.freeList = s.freeList + { y: Tray, f: s.running.holds - t.running.holds | f in frames[y] }
}

// A first touch, or a write to a frame shared since fork.
pred fault[s, t: State, p, q: Tenant] {
  becomes[s, t, p, q] and sameGuidance[p, q]
  some g: Page, y: usable[p, g], f: s.freeList[y] {
    p.frame[g] in t.running.holds
    q.frame = p.frame ++ g -> f
    t.freeList = s.freeList - y -> f
  }
}

// Unmapping, exit and recycling. No choice of victim can do harm, so any is allowed.
pred evict[s, t: State, p, q: Tenant] {
  becomes[s, t, p, q] and sameGuidance[p, q] and frees[s, t]
  q.frame in p.frame
}

pred fork[s, t: State, p, child: Tenant] {
  p in s.running and t.running = s.running + child and t.freeList = s.freeList
  child.frame = p.frame and sameGuidance[p, child]
}

// Section 4.1: colors may change at any time. So may memnice, which only tightens.
pred guide[s, t: State, p, q: Tenant, kept: Page -> Frame] {
  becomes[s, t, p, q] and frees[s, t]
  q.memnice in p.memnice
  q.frame = p.frame & kept
}

fun inPlace[p: Tenant]: Page -> Frame { { g: Page, f: Frame | some y: usable[p, g] | f in frames[y] } }

pred step[s, t: State] {
  some p, q: Tenant |
    fault[s, t, p, q] or evict[s, t, p, q] or fork[s, t, p, q] or guide[s, t, p, q, inPlace[q]]
}

assert TraysPartitionFrames {
  sequential implies {
    all f: Frame | one t: Tray | f in frames[t]
    all s: State | boot[s] implies partitioned[s]
    all s, t: State | partitioned[s] and step[s, t] implies partitioned[t]
  }
}

assert ColorsStayInTheirTrays {
  sequential implies
    all s, t: State | partitioned[s] and confined[s] and step[s, t] implies confined[t]
}

// False: a new color that guides only later faults leaves the old pages where they are.
// The paper allows that, since its colors are hints. Evicting them is our choice.
assert RecoloringNeedsNoEviction {
  sequential implies
    all s, t: State, p, q: Tenant |
      partitioned[s] and confined[s] and guide[s, t, p, q, Page -> Frame] implies confined[t]
}

// The premises can be met: a page of a restricted color passes over a free frame.
pred restrictedFault {
  sequential
  some s, t: State, p, q: Tenant {
    partitioned[s] and confined[s] and fault[s, t, p, q] and some p.holds
    some g: (q.frame - p.frame).Frame | some s.freeList[Tray - p.color[g].trays]
  }
}

// So can those of every other step, with something to do.
pred evictionFreesAFrame {
  sequential
  some s, t: State, p, q: Tenant | partitioned[s] and evict[s, t, p, q] and t.freeList != s.freeList
}

pred forkSharesAFrame {
  sequential
  some s, t: State, p, q: Tenant | partitioned[s] and fork[s, t, p, q] and s != t and some p.holds
}

pred guidanceEvictsAPage {
  sequential
  some s, t: State, p, q: Tenant |
    partitioned[s] and confined[s] and guide[s, t, p, q, inPlace[q]] and q.frame != p.frame
}

check TraysPartitionFrames for 4 but 2 State
check ColorsStayInTheirTrays for 4 but 2 State
check RecoloringNeedsNoEviction for 2 expect 1
run restrictedFault for 4 but 2 State
run evictionFreesAFrame for 3 but 2 State
run forkSharesAFrame for 3 but 2 State
run guidanceEvictsAPage for 3 but 2 State
