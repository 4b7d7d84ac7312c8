----------------------------- MODULE HopsCaches -----------------------------
(***************************************************************************)
(* The private caches, the LLC and its directory (Table 3.3). A coherence  *)
(* transaction is one step, so all copies of a line agree. Dependencies    *)
(* are found by line, which makes false sharing one.                       *)
(***************************************************************************)
EXTENDS HopsBuffers

VARIABLES directory, \* directory[l]: where line l is
          data       \* data[x]: the value that x last had on chip

caches == <<directory, data>>

\* A line that has an owner but is not exclusive is in the state sticky-M@owner.
LineState == [state : {"uncached", "shared", "exclusive"},
              holders : SUBSET Core, \* the private caches that have a copy
              owner : SUBSET Core]   \* the last writer, or none

Uncached == [state |-> "uncached", holders |-> {}, owner |-> {}]

CachesTypeOK == directory \in [Line -> LineState] /\ data \in [Loc -> Value]

MissesLLC(l) == directory[l].state = "uncached"

\* "Send request to MC, which stalls request if address present in any PB."
Stalls(l) == MissesLLC(l) /\ IsBuffered(l)

\* The data once line l is on chip. DRAM returns what was written back to it.
Fetched(l) ==
    IF MissesLLC(l) /\ l \notin VolatileLine
    THEN [x \in Loc |-> IF LineOf(x) = l THEN Stored(x) ELSE data[x]]
    ELSE data

\* Who answers a request by c with a tuple. A write by a sharer is a request too.
WriteSources(c, l) ==
    IF l \in VolatileLine /\ ~VolatileLinesAnswer THEN {} ELSE directory[l].owner \ {c}

ReadSources(c, l) == IF c \in directory[l].holders THEN {} ELSE WriteSources(c, l)

ReadLine(c, l) ==
    LET old == directory[l]
        forgets == old.state = "exclusive" /\ ~SharingKeepsOwner
        shared == [state |-> "shared", holders |-> old.holders \cup {c},
                   owner |-> IF forgets THEN {} ELSE old.owner]
    IN  /\ ~Stalls(l)
        /\ directory' = IF c \in old.holders THEN directory ELSE [directory EXCEPT ![l] = shared]
        /\ data' = Fetched(l)

WriteWord(c, x, v) ==
    /\ ~Stalls(LineOf(x))
    /\ directory' = [directory EXCEPT ![LineOf(x)] =
                         [state |-> "exclusive", holders |-> {c}, owner |-> {c}]]
    /\ data' = [Fetched(LineOf(x)) EXCEPT ![x] = v]

\* From a private cache to the LLC. The owner stays: this is sticky-M.
EvictLine(c, l) ==
    /\ c \in directory[l].holders
    /\ directory' = [directory EXCEPT ![l].state = "shared", ![l].holders = @ \ {c}]
    /\ UNCHANGED data

\* From the LLC. A persistent line is "simply discarded", and needs no owner: a miss stalls.
DiscardLine(l) ==
    LET remembers == l \in VolatileLine /\ OwnerOutlivesLine
    IN  /\ directory[l].state = "shared" /\ directory[l].holders = {}
        /\ directory' = [directory EXCEPT ![l].state = "uncached",
                                          ![l].owner = IF remembers THEN @ ELSE {}]
        /\ UNCHANGED data

=============================================================================
