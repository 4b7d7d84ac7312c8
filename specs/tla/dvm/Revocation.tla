----------------------------- MODULE Revocation -----------------------------
(***************************************************************************)
(* DVM's IOMMU (Haria 2019, section 5.3) racing with the kernel.           *)
(*                                                                         *)
(* The thesis does not say when caches are invalidated. Here a system call *)
(* edits the table and then follows Protocol, a step at a time, while      *)
(* devices go on walking, filling caches and making accesses.              *)
(*                                                                         *)
(* Two levels stand for four. A process's root entry is a Permission Entry *)
(* with a field for each page, or points to a table of leaves. Page v is   *)
(* identity-mapped when it is in frame v.                                  *)
(***************************************************************************)
EXTENDS Frames, Naturals, Sequences

CONSTANTS Engine,    \* each has one request in flight at most
          Owner(_),  \* the process that an engine works for
          Design,    \* "AVC" over compact tables, or "bitmap" with a TLB over ordinary ones
          LateFills, \* whether a block can reach its cache some time after it was read
          Protocol   \* a sequence of "wait", "clear", "invalidate", "invalidate leaves", "retire"

ASSUME Design \in {"AVC", "bitmap"} /\ LateFills \in BOOLEAN /\ 0 \notin Frame

VARIABLES memory,   \* memory[s]: the entry or bitmap in slot s
          spare,    \* the tables not in use, most recently freed first
          call,     \* the system call in progress
          awaited,  \* the requests that were in flight at the kernel's last step
          writable, \* the pairs <<p, f>> where p has been told that it may write f
          cache,    \* cache[s]: a copy of slot s. It is tagged by slot alone, not by process
          tlb,      \* tlb[p][v]: a translation
          request   \* request[e]: how far e's access has got

kernel == <<spare, call, writable, frames>>
vars == <<memory, kernel, awaited, cache, tlb, request>>

Page == Frame
Table == Process \* no process needs more than one

Permission == {"none", "read", "write"}
To(f, permission) == [frame |-> IF permission = "none" THEN 0 ELSE f, permission |-> permission]
Fault == To(0, "none")
Translation == {To(f, permission) : f \in Frame, permission \in Permission}

\* A bitmap has the shape of a Permission Entry. An empty entry is one with no permissions.
Fields(permissions) == [kind |-> "fields", fields |-> permissions]
Pointer(t) == [kind |-> "pointer", table |-> t]
Leaf(to) == [kind |-> "leaf", to |-> to]
Blank == Fields([v \in Page |-> "none"])
Uncached == [kind |-> "uncached"]
Entry == {Fields(permissions) : permissions \in [Page -> Permission]}
         \cup {Pointer(t) : t \in Table} \cup {Leaf(to) : to \in Translation}

Root(p) == <<"root", p>>
Bitmap(p) == <<"bitmap", p>>
InTable(t, v) == <<"table", t, v>>
Slot == {Root(p) : p \in Process} \cup {Bitmap(p) : p \in Process}
        \cup {InTable(t, v) : t \in Table, v \in Page}

Resolve(entry, v) == IF entry.kind = "leaf" THEN entry.to ELSE To(v, entry.fields[v])

\* What p's table in memory says now.
FlatMap(p) ==
    LET root == memory[Root(p)]
    IN  [v \in Page |->
            Resolve(IF root.kind = "pointer" THEN memory[InTable(root.table, v)] ELSE root, v)]

NoCall == [steps |-> <<>>]
Idle == [stage |-> "idle"]
Busy == {e \in Engine : request[e] # Idle}

TypeOK ==
    /\ FramesTypeOK
    /\ memory \in [Slot -> Entry]
    /\ spare \in Seq(Table)
    /\ awaited \subseteq Busy
    /\ writable \subseteq Process \X Frame
    /\ cache \in [Slot -> Entry \cup {Uncached}]
    /\ tlb \in [Process -> [Page -> Translation]]
    /\ \A e \in Engine : request[e].stage \in {"idle", "read", "fetched", "TLB", "fill", "access"}

Init ==
    /\ FramesInit
    /\ memory = [s \in Slot |-> IF s[1] = "table" THEN Leaf(Fault) ELSE Blank]
    /\ spare = [t \in Table |-> t]
    /\ call = NoCall
    /\ awaited = {}
    /\ writable = {}
    /\ cache = [s \in Slot |-> Uncached]
    /\ tlb = [p \in Process |-> [v \in Page |-> Fault]]
    /\ request = [e \in Engine |-> Idle]

-----------------------------------------------------------------------------
(* The kernel. One system call runs at a time. *)

\* A Permission Entry can stand only for pages that are identity-mapped or not mapped.
FitsOneEntry(map) ==
    \A v \in Page : map[v] = Fault \/ (Design = "AVC" /\ map[v].frame = v)

\* Begins a call by changing one page, splitting or compacting as needed. A freed table is zeroed.
Edit(p, v, to) ==
    LET map == [FlatMap(p) EXCEPT ![v] = to]
        had == memory[Root(p)].kind = "pointer"
        needs == ~FitsOneEntry(map)
        t == IF had THEN memory[Root(p)].table ELSE Head(spare)
    IN  /\ call = NoCall
        /\ memory' = [s \in Slot |->
               CASE s = Root(p) ->
                        IF needs THEN Pointer(t) ELSE Fields([w \in Page |-> map[w].permission])
                 [] s[1] = "table" /\ s[2] = t -> Leaf(IF needs THEN map[s[3]] ELSE Fault)
                 [] OTHER -> memory[s]]
        /\ spare' = IF had = needs THEN spare ELSE IF needs THEN Tail(spare) ELSE <<t>> \o spare
        /\ call' = [steps |-> Protocol, process |-> p, page |-> v, was |-> FlatMap(p)[v],
                    written |-> {s \in Slot : memory'[s] # memory[s]}]
        /\ awaited' = Busy
        /\ UNCHANGED <<cache, tlb, request>>

Mmap(p, v, f) ==
    /\ FlatMap(p)[v] = Fault
    /\ Grant(p, {f})
    /\ writable' = writable \cup {<<p, f>>}
    /\ Edit(p, v, To(f, "write"))

Munmap(p, v) ==
    /\ FlatMap(p)[v] # Fault
    /\ Edit(p, v, Fault)
    /\ UNCHANGED <<writable, frames>>

Mprotect(p, v) ==
    /\ FlatMap(p)[v].permission = "write"
    /\ Edit(p, v, To(FlatMap(p)[v].frame, "read"))
    /\ UNCHANGED <<writable, frames>>

\* Fork makes the parent's page read-only, as Mprotect does, and then gives it to the child.
Inherit(p, q, v) ==
    /\ FlatMap(p)[v].permission = "read" /\ FlatMap(q)[v] = Fault
    /\ Share(p, q, {FlatMap(p)[v].frame})
    /\ Edit(q, v, FlatMap(p)[v])
    /\ UNCHANGED writable

\* Takes the protocol's next step, if it is this one, having written these slots.
Proceed(step, slots) ==
    /\ call # NoCall /\ Head(call.steps) = step
    /\ IF Len(call.steps) = 1
       THEN call' = NoCall /\ awaited' = {}
       ELSE call' = [call EXCEPT !.steps = Tail(@), !.written = @ \cup slots] /\ awaited' = Busy
    /\ UNCHANGED <<spare, request>>

\* Later requests are not held up, and not waited for.
Wait ==
    /\ Proceed("wait", {})
    /\ \A e \in awaited : Owner(e) # call.process
    /\ UNCHANGED <<memory, cache, tlb, writable, frames>>

ClearBitmap ==
    /\ call # NoCall /\ Proceed("clear", {Bitmap(call.process)})
    /\ memory' = [memory EXCEPT ![Bitmap(call.process)].fields[call.page] = "none"]
    /\ UNCHANGED <<cache, tlb, writable, frames>>

\* It drops as little as it may. Evict covers hardware that drops more.
Drop(slots) ==
    /\ cache' = [s \in Slot |-> IF s \in slots /\ cache[s] # memory[s] THEN Uncached ELSE cache[s]]
    /\ tlb' = [tlb EXCEPT ![call.process][call.page] = Fault]
    /\ UNCHANGED <<memory, writable, frames>>

Invalidate == Proceed("invalidate", {}) /\ Drop(call.written)

\* As a TLB shootdown would: translations go, but cached pointers to tables stay.
InvalidateLeaves ==
    Proceed("invalidate leaves", {}) /\ Drop({s \in call.written : cache[s].kind # "pointer"})

\* From here on the kernel counts on the old rights being gone, and may reuse the frame.
Retire ==
    /\ Proceed("retire", {})
    /\ writable' = writable \ {<<call.process, call.was.frame>>}
    /\ IF FlatMap(call.process)[call.page] = Fault
       THEN Release(call.process, {call.was.frame})
       ELSE UNCHANGED frames
    /\ UNCHANGED <<memory, cache, tlb>>

-----------------------------------------------------------------------------
(* The IOMMU. It reads only memory and its caches, never holders or writable. *)

Reading(v, s) == [stage |-> "read", page |-> v, slot |-> s]
Reached(stage, v, to) == IF to = Fault THEN Idle ELSE [stage |-> stage, page |-> v, to |-> to]

Advance(e, next) ==
    /\ request' = [request EXCEPT ![e] = next]
    /\ awaited' = IF next = Idle THEN awaited \ {e} ELSE awaited
    /\ UNCHANGED kernel

\* A device asks for any page it likes.
Issue(e, v) ==
    /\ request[e] = Idle
    /\ Advance(e, Reading(v, IF Design = "AVC" THEN Root(Owner(e)) ELSE Bitmap(Owner(e))))
    /\ UNCHANGED <<memory, cache, tlb>>

\* Where a request goes once it has the contents of its slot.
After(r, entry) ==
    CASE entry.kind = "pointer" -> Reading(r.page, InTable(entry.table, r.page))
      [] r.slot[1] = "bitmap" /\ entry.fields[r.page] = "none" -> [stage |-> "TLB", page |-> r.page]
      [] r.slot[1] # "bitmap" /\ Design = "bitmap" -> Reached("fill", r.page, Resolve(entry, r.page))
      [] OTHER -> Reached("access", r.page, Resolve(entry, r.page))

\* Only the AVC holds the last level.
Cacheable(s) == Design = "AVC" \/ s[1] # "table"

Read(e) ==
    LET r == request[e]
        s == r.slot
    IN  /\ r.stage = "read"
        /\ CASE cache[s] # Uncached -> Advance(e, After(r, cache[s])) /\ UNCHANGED cache
             [] ~Cacheable(s) -> Advance(e, After(r, memory[s])) /\ UNCHANGED cache
             [] cache[s] = Uncached /\ Cacheable(s) /\ LateFills ->
                    /\ Advance(e, [stage |-> "fetched", page |-> r.page, slot |-> s, got |-> memory[s]])
                    /\ UNCHANGED cache
             [] OTHER -> Advance(e, After(r, memory[s])) /\ cache' = [cache EXCEPT ![s] = memory[s]]
        /\ UNCHANGED <<memory, tlb>>

FillCache(e) ==
    LET r == request[e]
    IN  /\ r.stage = "fetched"
        /\ cache' = [cache EXCEPT ![r.slot] = r.got]
        /\ Advance(e, After(r, r.got))
        /\ UNCHANGED <<memory, tlb>>

LookInTlb(e) ==
    LET v == request[e].page
        to == tlb[Owner(e)][v]
    IN  /\ request[e].stage = "TLB"
        /\ Advance(e, IF to = Fault THEN Reading(v, Root(Owner(e))) ELSE Reached("access", v, to))
        /\ UNCHANGED <<memory, cache, tlb>>

\* "If the page is identity mapped, the IOMMU updates the BM with its permissions."
RecordWalk(e) ==
    LET r == request[e]
        s == Bitmap(Owner(e))
        With(bitmap) == [bitmap EXCEPT !.fields[r.page] = r.to.permission]
    IN  /\ r.stage = "fill"
        /\ IF r.to.frame = r.page
           THEN /\ memory' = [memory EXCEPT ![s] = With(@)]
                /\ cache' = [cache EXCEPT ![s] = IF @ = Uncached THEN @ ELSE With(@)]
                /\ UNCHANGED tlb
           ELSE tlb' = [tlb EXCEPT ![Owner(e)][r.page] = r.to] /\ UNCHANGED <<memory, cache>>
        /\ Advance(e, Reached("access", r.page, r.to))

\* The load or store reaches its frame.
Access(e) == request[e].stage = "access" /\ Advance(e, Idle) /\ UNCHANGED <<memory, cache, tlb>>

Evict ==
    /\ \/ \E s \in Slot :
              cache[s] # Uncached /\ cache' = [cache EXCEPT ![s] = Uncached] /\ UNCHANGED tlb
       \/ \E p \in Process, v \in Page :
              tlb[p][v] # Fault /\ tlb' = [tlb EXCEPT ![p][v] = Fault] /\ UNCHANGED cache
    /\ UNCHANGED <<memory, kernel, awaited, request>>

-----------------------------------------------------------------------------
SystemCall(v) ==
    /\ call = NoCall
    /\ \E p \in Process :
           \/ Munmap(p, v) \/ Mprotect(p, v)
           \/ \E f \in Frame : Mmap(p, v, f)
           \/ \E q \in Process : Inherit(p, q, v)

ProtocolStep == Wait \/ ClearBitmap \/ Invalidate \/ InvalidateLeaves \/ Retire

Progress(e) == Read(e) \/ FillCache(e) \/ LookInTlb(e) \/ RecordWalk(e) \/ Access(e)

NextOn(pages) ==
    \/ \E v \in pages : SystemCall(v) \/ \E e \in Engine : Issue(e, v)
    \/ \E e \in Engine : Progress(e)
    \/ ProtocolStep \/ Evict

Next == NextOn(Page)

Spec == Init /\ [][Next]_vars

-----------------------------------------------------------------------------
(* An access that has been let through may land at any moment, so it must be legal at every one. *)

Permitted(p, to) ==
    /\ p \in holders[to.frame]
    /\ to.permission = "write" => <<p, to.frame>> \in writable /\ holders[to.frame] = {p}

Isolation == \A e \in Engine : request[e].stage = "access" => Permitted(Owner(e), request[e].to)
=============================================================================
