--------------------------- MODULE MCHopsProgress ---------------------------
(***************************************************************************)
(* HOPS gets its work done, given only that its own steps are fair. The    *)
(* threads make up to MaxStores stores. They may then load and fence for   *)
(* ever, or do nothing, while the caches evict whatever they like.         *)
(***************************************************************************)
EXTENDS MCHops

ASSUME ~Prompt \* it would be fair by construction

EndlessNext == \E s \in Choices(Instructions \cup LoadsAndFences) \ {<<"crash">>} : Counted(s)

FairSpec == MCInit /\ [][EndlessNext]_<<vars, scope, stores, turn>> /\ Fairness

\* Each holds from some point on, so no thread that waits for it can miss its turn.
EveryStorePersists == <>[](\A t \in Thread : History!Owed(t) = {})
EveryDfenceEnds    == <>[](\A t \in Thread : ENABLED Dfence(t))
EveryMissEnds      == <>[](\A l \in Line : ~Stalls(l))

=============================================================================
