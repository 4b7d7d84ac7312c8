/*
 * Collection at recovery, as refimpl/mod/recover.c does it, beside the thesis's
 * rule that every count can be set to 1.
 */
module recovery
open heap

one sig Recovery {
  roots: Handle -> lone Node,
  var count: Node -> one Int,
  var unvisited: set Node
}

// The rest of the heap is free.
fun claimed: set Node { { n: Node | Recovery.count[n] > 0 } }

pred start {
  all n: Node | Recovery.count[n] = #Recovery.roots.n
  Recovery.unvisited = claimed
}

// Each link counts, but only the first to reach a node has it visited.
pred visit[m: Node] {
  all n: Node | Recovery.count'[n] = plus[Recovery.count[n], linksTo[n, source.m]]
  Recovery.unvisited' = Recovery.unvisited - m + (m.child - claimed)
}

pred done {
  no Recovery.unvisited
  Recovery.count' = Recovery.count and no Recovery.unvisited'
}

fact Walk { start and always (done or some m: Recovery.unvisited | visit[m]) }

assert CollectsAndCountsExactly {
  eventually done
  always (done implies {
    claimed = live[Recovery.roots]
    all n: Node | Recovery.count[n] = references[n, Recovery.roots]
  })
}

pred SharingAndGarbage {
  some n: Node | references[n, Recovery.roots] > 1 and some n.child
  some (Node - live[Recovery.roots]).child & live[Recovery.roots]
}

/* The thesis's rule, and then the first commit, which drops some handles' versions. */

one sig FirstCommit { handles: set Handle, ones, left: Node -> one Int, retired: set Node }

pred setsCountsToOne {
  all n: Node | FirstCommit.ones[n] = (n in live[Recovery.roots] implies 1 else 0)
  cascade[FirstCommit.ones, FirstCommit.left, FirstCommit.handles <: Recovery.roots, Link,
          FirstCommit.retired]
}

pred keepsLiveNodes {
  no FirstCommit.retired & live[(Handle - FirstCommit.handles) <: Recovery.roots]
}

pred isForest { all n: Node | references[n, Recovery.roots] <= 1 }

assert OnesAreSafe { setsCountsToOne implies keepsLiveNodes }
assert OnesAreSafeInAForest { isForest and setsCountsToOne implies keepsLiveNodes }

pred OneOfTwoTreesIsDropped {
  isForest and setsCountsToOne
  some FirstCommit.retired.child and some live[Recovery.roots] - FirstCommit.retired
}

// A walk visits each node once, so one step more than there are nodes covers every run.
check CollectsAndCountsExactly for 4 Node, 5 Link, 2 Handle, 5 Int, 5 steps expect 0
run SharingAndGarbage for 4 Node, 5 Link, 2 Handle, 5 Int, 5 steps expect 1
check OnesAreSafe for 1 Node, 0 Link, 2 Handle, 5 Int, 2 steps expect 1
check OnesAreSafe for 1 Node, 0 Link, 1 Handle, 5 Int, 2 steps expect 0
check OnesAreSafeInAForest for 4 Node, 5 Link, 2 Handle, 5 Int, 5 steps expect 0
run OneOfTwoTreesIsDropped for 4 Node, 5 Link, 2 Handle, 5 Int, 5 steps expect 1
