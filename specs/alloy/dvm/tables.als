/*
 * Compact page tables (Haria 2019, section 5.3), for an address tree of any shape.
 *
 * A Node is the range of one entry above the last level. It is divided into Fields, and each of
 * those into smaller Nodes or Pages. x86-64 has 16 fields of 32 parts, but nothing depends on that.
 */
module dvm/tables

open dvm/frames

sig Node { fields: disj some Field }

sig Field { parts: disj some Node + Page }

one sig Root in Node {}

// The frame whose physical address is the page's virtual address.
one sig Identity { twin: Page one -> one Frame }

fun children: Node -> (Node + Page) { fields.parts }
fun above[x: Node + Page]: set Node { ^children.x }
fun pages[f: Field]: set Page { f.parts.*children & Page }

fact oneTree {
  Field = Node.fields
  Node + Page = Root.*children
  no children.Root
}

sig Table {
  // The nodes whose entries point to a table. Any other that a walk reaches is a Permission Entry.
  pointers: set Node,
  grants: Field -> lone Permission,
  leafFrame: Page -> lone Frame,
  leafPermission: Page -> lone Permission
} {
  leafFrame.Frame = leafPermission.Permission
  // A table has nothing that no walk reaches.
  all n: pointers | above[n] in pointers
  grants.Permission in entries[this].fields
  leafFrame.Frame in leaves[this]
}

fun reached[t: Table]: set Node + Page { Root + t.pointers.children }
fun entries[t: Table]: set Node { reached[t] & Node - t.pointers }
fun leaves[t: Table]: set Page { reached[t] & Page }

// What a walk finds. A Permission Entry has no frame to give, so the page's own address is used.
fun granted[t: Table]: Page -> Permission { ~(parts.*children :> Page).(t.grants) }
fun walkedPermission[t: Table]: Page -> Permission { granted[t] + t.leafPermission }
fun walkedFrame[t: Table]: Page -> Frame { (granted[t].Permission <: Identity.twin) + t.leafFrame }

pred sameMap[t, u: Table] {
  walkedFrame[t] = walkedFrame[u]
  walkedPermission[t] = walkedPermission[u]
}

/* Writing a process's flat map down. */

pred leavesOf[t: Table, p: Process] {
  t.leafFrame = leaves[t] <: p.frame
  t.leafPermission = leaves[t] <: p.permission
}

pred identityMapped[p: Process, vs: set Page] { vs <: p.frame in Identity.twin }

// A field has the permission of every one of its pages.
pred unrounded[t: Table, p: Process, f: Field] { all v: pages[f] | p.permission[v] = t.grants[f] }

pred encodes[t: Table, p: Process] {
  leavesOf[t, p]
  all f: entries[t].fields | unrounded[t, p, f] and identityMapped[p, pages[f]]
}

// A field has the permission of the pages in it that are mapped, though others are not.
pred roundsOutward[t: Table, p: Process] {
  leavesOf[t, p]
  all f: entries[t].fields | t.grants[f] = p.permission[pages[f]] and identityMapped[p, pages[f]]
}

// A page has moved to another frame, as in copy-on-write, and its entry has not been split.
pred staysUnsplit[t: Table, p: Process] {
  leavesOf[t, p]
  all f: entries[t].fields | unrounded[t, p, f]
}

pred walksAreIsolated[t: Table, p: Process] {
  no (holders[walkedFrame[t][Page] - p.holds])
  holders[walkedFrame[t][walkedPermission[t].ReadWrite]] in p
}

assert walksGiveTheFlatMap {
  all t: Table, p: Process | encodes[t, p] implies {
    walkedFrame[t] = p.frame
    walkedPermission[t] = p.permission
    isolated implies walksAreIsolated[t, p]
  }
}

assert outwardRoundingIsolates {
  all t: Table, p: Process | isolated and roundsOutward[t, p] implies walksAreIsolated[t, p]
}

assert unsplitEntriesIsolate {
  all t: Table, p: Process | isolated and staysUnsplit[t, p] implies walksAreIsolated[t, p]
}

// A field of two pages or more, a page that is not identity-mapped, and another process's frame.
pred mixedTable {
  isolated
  some t: Table, p: Process {
    encodes[t, p]
    some f: t.grants.Permission | not lone pages[f]
    some t.leafFrame - Identity.twin
    some Process.holds - p.holds
  }
}

/* Splitting an entry, and compacting a table, which is splitting read backwards. */

// Each part of the entry inherits its field's permission: in every field, or as a leaf.
pred splits[t: Table, n: Node, u: Table] {
  n in entries[t]
  u.pointers = t.pointers + n
  let inherited = ~parts.(n.fields <: t.grants) {
    u.grants = t.grants - (n.fields -> Permission) + ~fields.inherited
    u.leafPermission = t.leafPermission + (Page <: inherited)
    u.leafFrame = t.leafFrame + (inherited.Permission <: Identity.twin)
  }
}

assert splittingKeepsTheMap {
  all t, u: Table, n: Node | splits[t, n, u] implies sameMap[t, u]
}

// An entry with two different permissions, whose parts are both pages and smaller entries.
pred mixedSplit {
  some t, u: Table, n: Node {
    splits[t, n, u]
    not lone t.grants[n.fields]
    some u.grants and some u.leafFrame - t.leafFrame
  }
}

// A table can become an entry if, in each field, all parts are identity-mapped or absent alike.
pred compactable[t: Table, n: Node] {
  n in t.pointers and no n.children & t.pointers
  n.children <: t.leafFrame in Identity.twin
  all f: n.fields | let said = t.grants + t.leafPermission |
    all x, y: f.parts.fields + (f.parts & Page) | said[x] = said[y]
}

pred smallest[t: Table] { no n: Node | compactable[t, n] }

// So a table's size depends on what it maps, and not on the order of the calls that built it.
assert smallestTableIsUnique {
  all t, u: Table | smallest[t] and smallest[u] and sameMap[t, u] implies {
    t.pointers = u.pointers
    t.grants = u.grants
    t.leafFrame = u.leafFrame
  }
}

pred smallestWithBothKinds {
  some t: Table | smallest[t] and some t.grants and some t.leafFrame
}

check walksGiveTheFlatMap for 4 but 3 Node, 1 Table, 2 Process expect 0
run mixedTable for 4 but 3 Node, 1 Table, 2 Process expect 1
check outwardRoundingIsolates for 2 but 1 Node, 1 Field, 1 Table expect 1
check unsplitEntriesIsolate for 2 but 1 Node, 1 Field, 1 Table expect 1
check splittingKeepsTheMap for 4 but 3 Node, 2 Table, 0 Process expect 0
run mixedSplit for 4 but 3 Node, 2 Table, 0 Process expect 1
check smallestTableIsUnique for 4 but 3 Node, 2 Table, 0 Process expect 0
run smallestWithBothKinds for 4 but 3 Node, 2 Table, 0 Process expect 1
