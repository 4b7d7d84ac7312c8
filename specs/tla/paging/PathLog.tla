------------------------------- MODULE PathLog -------------------------------
(***************************************************************************)
(* Page Access Tracking Hardware (Azimi et al. 2007, section 2).           *)
(*                                                                         *)
(*    TLB miss --> access buffer --> associative filter --> log --> OS     *)
(*                                                                         *)
(* A full log raises an exception. The handler reads an entry at a time,   *)
(* then resets the pointer, and TLB misses may arrive between any two of   *)
(* its steps. The paper does not say what becomes of those: here they wait.*)
(***************************************************************************)
EXTENDS Naturals, Sequences

CONSTANTS Page,
          Sets, Ways, \* the buffer's shape
          FilterSize, LogSize,
          Stalls,     \* whether a miss that needs the log waits while the log is full or being read
          ReadsEarly  \* whether the OS also reads a log that is not full, as on a page fault

ASSUME Page \subseteq Nat /\ {Sets, Ways, FilterSize, LogSize} \subseteq Nat \ {0}

VARIABLES buffer,   \* buffer[s]: the pages in set s, newest first
          filter,   \* newest first
          log,      \* the entries below the pointer, oldest first
          limit,    \* the pointer as the handler found it, or 0 if no handler is running
          read,     \* how many entries the handler has read
          accessed, \* history: every page that has missed in the TLB
          recorded, \* history: see PageQueue
          handled

handler == <<limit, read, handled>>
vars == <<buffer, filter, log, accessed, recorded, handler>>

TypeOK == /\ buffer \in [0..Sets - 1 -> Seq(Page)]
          /\ filter \in Seq(Page) /\ Len(filter) <= FilterSize
          /\ log \in Seq(Page) /\ Len(log) <= LogSize
          /\ limit \in 0..Len(log) /\ read \in 0..limit

Init == /\ buffer = [s \in 0..Sets - 1 |-> <<>>]
        /\ filter = <<>> /\ log = <<>> /\ limit = 0 /\ read = 0
        /\ accessed = {} /\ recorded = <<>> /\ handled = <<>>

Elements(sequence) == {sequence[i] : i \in DOMAIN sequence}

\* An LRU table of the given size, after it has been asked for p.
Touched(table, size, p) ==
    LET all == <<p>> \o SelectSeq(table, LAMBDA q : q # p)
    IN  IF Len(all) > size THEN SubSeq(all, 1, size) ELSE all

Full == Len(log) = LogSize

-----------------------------------------------------------------------------
(* The hardware. *)

Record(p) == /\ Stalls => ~Full /\ limit = 0
             /\ recorded' = Append(recorded, p)
             /\ log' = IF Full THEN log ELSE Append(log, p)

TlbMiss(p) ==
    /\ accessed' = accessed \cup {p}
    /\ buffer' = [buffer EXCEPT ![p % Sets] = Touched(@, Ways, p)]
    /\ IF p \in Elements(buffer[p % Sets])
       THEN UNCHANGED <<filter, log, recorded>>
       ELSE /\ filter' = Touched(filter, FilterSize, p)
            /\ IF p \in Elements(filter) THEN UNCHANGED <<log, recorded>> ELSE Record(p)
    /\ UNCHANGED handler

-----------------------------------------------------------------------------
(* The operating system. *)

Enter == /\ limit = 0 /\ (Full \/ (ReadsEarly /\ log # <<>>))
         /\ limit' = Len(log)
         /\ UNCHANGED <<log, read, handled>>

Read == /\ read < limit
        /\ read' = read + 1
        /\ handled' = Append(handled, log[read + 1])
        /\ UNCHANGED <<log, limit>>

Reset == /\ limit > 0 /\ read = limit
         /\ log' = <<>> /\ limit' = 0 /\ read' = 0
         /\ UNCHANGED handled

Handler == (Enter \/ Read \/ Reset) /\ UNCHANGED <<buffer, filter, accessed, recorded>>

Next == Handler \/ \E p \in Page : TlbMiss(p)

Spec == Init /\ [][Next]_vars /\ WF_vars(Handler)

-----------------------------------------------------------------------------
InOrder == INSTANCE PageQueue

NothingLost == recorded = handled \o SubSeq(log, read + 1, Len(log))

\* So the curve counts every distinct page, whatever the buffer's size.
FirstTouchesAreRecorded == accessed = Elements(recorded)

StallsEnd == Full ~> ~Full
=============================================================================
