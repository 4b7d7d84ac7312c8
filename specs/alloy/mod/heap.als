/*
 * Heaps of immutable nodes with sharing (Haria 2019, section 4.4).
 *
 * A count is an integer here because it is one in the code. No sum exceeds
 * #Link + 2 * #Handle, so a scope must give Int the bits for that.
 */
module heap

sig Node {}

// A link is an atom, so that a node can hold two to the same child.
sig Link { source, target: one Node }

// A name, or a copy of a version.
sig Handle {}

fun child: Node -> Node { ~source.target }

// A node is made after all that it links to.
fact Acyclic { no ^child & iden }

fun live[roots: Handle -> Node]: set Node { Handle.roots.*child }

fun linksTo[n: Node, links: set Link]: Int { #(links & target.n) }

// What a count should be.
fun references[n: Node, roots: Handle -> Node]: Int {
  plus[#roots.n, linksTo[n, source.(live[roots])]]
}

// Drop every `dropped` handle, and each node whose count reaches 0 drops its `owned` links.
// A heap has no cycle, so exactly one set of `retired` nodes meets this.
pred cascade[count, left: Node -> Int, dropped: Handle -> Node, owned: set Link,
             retired: set Node] {
  all n: Node | let lost = plus[#dropped.n, linksTo[n, owned & source.retired]] {
    left[n] = minus[count[n], lost]
    n in retired iff (lost > 0 and left[n] <= 0)
  }
}
