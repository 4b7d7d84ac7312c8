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

  // The counts after each of the first two steps, and the nodes that the second retires.
  held, dropped: Node -> one Int,
  retired: set Node
}

fun passedOn: set Link { Link.(Commit.inherits) }
fun inherited: set Link { Commit.inherits.Link }

// A fresh node takes hold of its links when it gets its first reference.
fun sealed: set Node {
  Fresh & Handle.(Commit.new).*(~source.((Link - inherited) <: target))
}

fact ShadowsAreBuiltOnLiveNodes {
  Node - Fresh = live[Commit.old]
}

fact HeirsInheritEqualLinks {
  Commit.origin in sealed -> (Node - Fresh)
  all mine, theirs: Link | mine -> theirs in Commit.inherits implies {
    mine.source -> theirs.source in Commit.origin
    mine.target = theirs.target
  }
}

fact Hold {
  all n: Node | Commit.held[n] = plus[references[n, Commit.old],
                                      plus[#Commit.new.n, linksTo[n, source.sealed - inherited]]]
}

fact Drop {
  cascade[Commit.held, Commit.dropped, Commit.old, Link - passedOn, Commit.retired]
}

// Where an origin lives on, its heir takes references of its own.
fun count[n: Node]: Int {
  let disinherited = Commit.origin.(Node - Commit.retired) |
    plus[Commit.dropped[n], linksTo[n, inherited & source.disinherited]]
}

assert CountsStayExact {
  all n: Node | count[n] = references[n, Commit.new]
  Commit.retired = live[Commit.old] - live[Commit.new]
  sealed = Fresh & live[Commit.new]
}

// The premises leave room for all that is hard.
pred OneOriginDiesAndOneLives {
  some passedOn & source.(Commit.retired)
  some passedOn - source.(Commit.retired)
}

check CountsStayExact for 5 Node, 5 Link, 2 Handle, 5 Int expect 0
run OneOriginDiesAndOneLives for 5 Node, 5 Link, 2 Handle, 5 Int expect 1
