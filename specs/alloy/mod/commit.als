/*
 * One commit's reference counting, as refimpl/mod/counts.c does it: hold the new
 * versions, drop the old, and disinherit. If counts are exact before, they are
 * exact after, and so they are after any number of commits.
 */
module commit
open heap

sig Fresh in Node {}

one sig Commit {
  old, new: Handle -> lone Node,

  // A copy may be the heir of one committed node, and inherit some links from it.
  origin: Fresh lone -> lone Node,
  inherits: Link lone -> lone Link,

  retired: set Node
}

fun inherited: set Link { Commit.inherits.Link }
fun passedOn: set Link { Link.(Commit.inherits) }

// Hold: with its first reference, a fresh node counts the links that it does not inherit.
fun sealed: set Node { Fresh & Handle.(Commit.new).*(~source.((Link - inherited) <: target)) }
fun held: set Link { liveLinks[Commit.old] + (source.sealed - inherited) }

// Drop: with its last, a node releases the links that it does not pass on.
fun released: set Link { source.(Commit.retired) - passedOn }

// Disinherit: where an origin lives on, its heir counts the inherited links too.
fun recounted: set Link { inherited & source.(Commit.origin.(Node - Commit.retired)) }

fun counted: set Link { held - released + recounted }

fact ShadowsAreBuiltOnLiveNodes { Node - Fresh = live[Commit.old] }

fact HeirsInheritEqualLinks {
  Commit.origin in sealed -> (Node - Fresh)
  all mine, theirs: Link | mine -> theirs in Commit.inherits implies {
    mine.source -> theirs.source in Commit.origin
    mine.target = theirs.target
  }
}

// A node is retired when its count falls to 0. With no cycles, exactly one set meets this.
fact Retirement {
  Commit.retired = Handle.(Commit.old) + released.target
                   - Handle.(Commit.new) - (held - released).target
}

// A retired origin's link stays counted, and stands for its heir's.
fun standsFor[link: Link]: Link {
  link.source in Commit.retired implies Commit.inherits.link else link
}

assert CountsStayExact {
  released in held and no recounted & held
  all link: liveLinks[Commit.new] | one { c: counted | standsFor[c] = link }
  all c: counted | one standsFor[c] & liveLinks[Commit.new]

  Commit.retired = live[Commit.old] - live[Commit.new]
  sealed = Fresh & live[Commit.new]
}

// The premises leave room for all that is hard.
pred OneOriginDiesAndOneLives {
  some passedOn & source.(Commit.retired)
  some passedOn - source.(Commit.retired)
}

check CountsStayExact for 5 Node, 4 Link, 2 Handle expect 0
run OneOriginDiesAndOneLives for 5 Node, 4 Link, 2 Handle expect 1
