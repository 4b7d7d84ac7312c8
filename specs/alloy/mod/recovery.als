/*
 * Collection at recovery, as refimpl/mod/recover.c does it, beside the thesis's
 * rule that every count can be set to 1, which it gives for separate trees.
 */
module recovery
open heap

one sig Recovery {
  roots: Handle -> lone Node,
  var counted: set Link,
  var unvisited: set Node
}

// The nodes whose count is above 0. The rest of the heap is free.
fun claimed: set Node { Handle.(Recovery.roots) + Recovery.counted.target }

pred start { no Recovery.counted and Recovery.unvisited = claimed }

// Each link is counted, but only the first to reach a node has it visited.
pred visit[n: Node] {
  Recovery.counted' = Recovery.counted + source.n
  Recovery.unvisited' = Recovery.unvisited - n + (n.child - claimed)
}

pred done {
  no Recovery.unvisited
  Recovery.counted' = Recovery.counted and no Recovery.unvisited'
}

fact Walk { start and always (done or some n: Recovery.unvisited | visit[n]) }

assert CollectsAndCountsExactly {
  always no Recovery.counted & source.(Recovery.unvisited)
  eventually done
  always (done implies claimed = live[Recovery.roots] and
                       Recovery.counted = liveLinks[Recovery.roots])
}

pred isShared[n: Node] { not lone Recovery.roots.n + (target.n & liveLinks[Recovery.roots]) }

pred SharingAndGarbage {
  some n: Node | isShared[n] and some n.child
  some (Node - live[Recovery.roots]).child & live[Recovery.roots]
}

/* The thesis's rule. With a count of 1, a node is freed by the first reference that it loses. */

fun freedByDropping[h: Handle]: set Node { live[h <: Recovery.roots] }

pred onesAreSafe {
  all h: Handle | no freedByDropping[h] & live[(Handle - h) <: Recovery.roots]
}

pred isForest { no n: Node | isShared[n] }

assert OnesAreSafe { onesAreSafe }
assert OnesAreSafeInAForest { isForest implies onesAreSafe }

pred TwoTrees { isForest and not lone Recovery.roots.child.Node }

// A walk visits each node once, so one step more than there are nodes covers every run.
check CollectsAndCountsExactly for 4 Node, 5 Link, 2 Handle, 5 steps expect 0
run SharingAndGarbage for 4 Node, 5 Link, 2 Handle, 5 steps expect 1
check OnesAreSafe for 1 Node, 0 Link, 2 Handle, 2 steps expect 1
check OnesAreSafe for 4 Node, 5 Link, 1 Handle, 5 steps expect 0
check OnesAreSafeInAForest for 4 Node, 5 Link, 2 Handle, 5 steps expect 0
run TwoTrees for 4 Node, 5 Link, 2 Handle, 5 steps expect 1
