/*
 * Frames, who holds them, and the flat map from each process's pages to frames.
 *
 * A page table is one way to write such a map down, and a paging policy is one way to choose it.
 * specs/tla/dvm/Frames.tla says how holders change over time.
 */
module dvm/frames

sig Page {}

sig Frame {}

// The 2-bit permissions of Haria (2019), section 5.3. Having none of them is 00.
enum Permission { ReadOnly, ReadWrite, ReadExecute }

sig Process {
  holds: set Frame,
  // The flat map. A page has a frame and a permission, or neither.
  frame: Page -> lone Frame,
  permission: Page -> lone Permission
} {
  frame.Frame = permission.Permission
}

fun free: set Frame { Frame - Process.holds }

fun holders[f: Frame]: set Process { holds.f }

// The frames that a process's pages lead to, and those that it can write.
fun reachable[p: Process]: set Frame { p.frame[Page] }
fun writable[p: Process]: set Frame { p.frame[p.permission.ReadWrite] }

// A process reaches only frames that it holds, and writes only those that it holds alone.
pred isolated {
  all p: Process {
    reachable[p] in p.holds
    holders[writable[p]] in p
  }
}
