/*
 * Heaps of immutable nodes with sharing (Haria 2019, section 4.4).
 *
 * There are no integers. A node's count is the number of references to it that
 * have been counted, so the models keep that set. They assert that nothing is
 * counted twice or released uncounted, which makes its size the code's integer.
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

// With the handles themselves, these are what the counts should count.
fun liveLinks[roots: Handle -> Node]: set Link { source.(live[roots]) }
