--------------------------- MODULE HopsTimestamps ---------------------------
(***************************************************************************)
(* Timestamp registers and dependency tuples. A tuple <<p, n>> says: wait  *)
(* until core p has made its epochs up to n durable.                       *)
(***************************************************************************)
EXTENDS HopsParameters

VARIABLES localTS,  \* localTS[c]: the epoch that c's next store joins
          globalTS, \* globalTS[c]: c has reported that all its earlier epochs are durable
          held      \* held[c]: the tuples that c's next store must wait for

timestamps == <<localTS, globalTS, held>>

Tuple == Core \X Nat

TimestampsTypeOK ==
    /\ localTS \in [Core -> Nat]
    /\ globalTS \in [Core -> Nat]
    /\ held \in [Core -> SUBSET Tuple]

\* The first epoch that a tuple does not wait for.
Beyond(tuple) == IF TupleIsInclusive THEN tuple[2] + 1 ELSE tuple[2]

Met(tuple) == globalTS[tuple[1]] >= Beyond(tuple)
AllMet(tuples) == \A tuple \in tuples : Met(tuple)

(***************************************************************************)
(* What a coherence request by core c does to the registers. `sources` is  *)
(* the core that answers with a tuple, or is empty if none does.           *)
(***************************************************************************)

\* "A cross-thread dependency is also treated as an epoch boundary."
LocalTSAfter(c, sources) ==
    LET EndsEpoch(d) == \/ d \in sources /\ SourceEndsEpoch
                        \/ d = c /\ sources # {} /\ DependentEndsEpoch
    IN  [d \in Core |-> IF EndsEpoch(d) THEN localTS[d] + 1 ELSE localTS[d]]

LOCAL Newest(tuples) == {a \in tuples : \A b \in tuples : a[1] = b[1] => a[2] >= b[2]}

HeldAfter(c, sources) ==
    LET answer == {<<p, IF TupleNamesNewEpoch THEN localTS[p] + 1 ELSE localTS[p]>> : p \in sources}
        relayed == IF TuplesAreRelayed THEN UNION {held[p] : p \in sources} ELSE {}
    IN  CASE sources = {}  -> held[c]
          [] ~TuplePerCore -> answer
          [] OTHER         -> Newest(held[c] \cup answer \cup {a \in relayed : a[1] # c})

=============================================================================
