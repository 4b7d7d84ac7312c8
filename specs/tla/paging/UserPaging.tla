------------------------------ MODULE UserPaging ------------------------------
(***************************************************************************)
(* User-mode page management (Douglas 2011, section 4.2), with every       *)
(* process hostile.                                                        *)
(*                                                                         *)
(*            Give               TakeIn, Revoke             Retire         *)
(*    pool  -------->  nested  ------------------>  leaving  ------>  pool *)
(*                                                                         *)
(* A process writes what it likes in its own page table, so that table is  *)
(* no variable here: a walk may come to any frame at any time. Neither     *)
(* hardware nor kernel reads `holders` or `entitled`. They only record     *)
(* what happens, for comparison with the promise in Frames.                *)
(***************************************************************************)
EXTENDS Frames, Naturals, FiniteSets

CONSTANTS Batch,     \* the most frames in one request
          Guarantee, \* the frames that each process can count on
          \* The paper's nested table, and three usual duties of a kernel:
          ChecksWalks, ChecksReturns, Flushes, Revokes

ASSUME Guarantee * Cardinality(Process) <= Cardinality(Frame)

Calm == 0  Mild == 1  Urgent == 2

VARIABLES pool,     \* the kernel's free frames
          usedBy,   \* usedBy[f]: who has had f since it was cleared
          nested,   \* nested[p]: the frames that p's nested table maps
          leaving,  \* leaving[p]: out of that table, but perhaps still in the TLB
          tlb,      \* tlb[p]: the frames that p has translations for
          wanted,   \* wanted[p]: what is left of p's request
          returned, \* returned[p]: a batch on its way back, which may name any frames
          pressure  \* the severity of the last signal

ledger == <<pool, usedBy, nested, leaving>>
mail == <<wanted, returned, pressure>>
vars == <<frames, ledger, tlb, mail>>

TypeOK == /\ FramesTypeOK /\ pool \subseteq Frame /\ usedBy \in [Frame -> SUBSET Process]
          /\ \A sets \in {nested, leaving, tlb, returned} : sets \in [Process -> SUBSET Frame]
          /\ wanted \in [Process -> 0..Batch] /\ pressure \in Calm..Urgent

Nothing == [p \in Process |-> {}]

Init == /\ FramesInit /\ pool = Frame /\ usedBy = [f \in Frame |-> {}]
        /\ nested = Nothing /\ leaving = Nothing /\ tlb = Nothing /\ returned = Nothing
        /\ wanted = [p \in Process |-> 0] /\ pressure = Calm

Owed(p) == wanted[p] > 0 /\ Cardinality(nested[p]) < Guarantee

-----------------------------------------------------------------------------
(* A process. It is never obliged to take a step, whatever the pressure. *)

Walk(p, f) == /\ ChecksWalks => f \in nested[p]
              /\ tlb' = [tlb EXCEPT ![p] = @ \cup {f}]
              /\ UNCHANGED <<frames, ledger, mail>>

Use(p, f) == f \in tlb[p] /\ Store(p, f) /\ UNCHANGED <<ledger, tlb, mail>>

Request(p, n) == /\ wanted[p] = 0
                 /\ wanted' = [wanted EXCEPT ![p] = n]
                 /\ UNCHANGED <<frames, ledger, tlb, returned, pressure>>

Return(p, F) == /\ returned[p] = {}
                /\ returned' = [returned EXCEPT ![p] = F]
                /\ UNCHANGED <<frames, ledger, tlb, wanted, pressure>>

Computes(p) == \E f \in Frame : Walk(p, f) \/ Use(p, f)
Calls(p) == (\E n \in 1..Batch : Request(p, n)) \/ \E F \in SUBSET Frame : Return(p, F)

-----------------------------------------------------------------------------
(* The kernel. *)

ReadyFor(p) == {f \in pool : usedBy[f] \subseteq {p}}

\* Only what another process has had is cleared.
Scrub(p) == /\ wanted[p] > 0
            /\ \E f \in pool \ ReadyFor(p) :
                   /\ entitled' = [entitled EXCEPT ![f] = Process]
                   /\ usedBy' = [usedBy EXCEPT ![f] = {}]
            /\ UNCHANGED <<holders, pool, nested, leaving, tlb, mail>>

\* Guarantees come first.
Allowance(p) == IF \E q \in Process \ {p} : Owed(q)
                THEN {n \in 1..wanted[p] : Cardinality(nested[p]) + n <= Guarantee}
                ELSE 1..wanted[p]

Give(p) == \E F \in SUBSET ReadyFor(p) :
    /\ Cardinality(F) \in Allowance(p)
    /\ pool' = pool \ F
    /\ usedBy' = [f \in Frame |-> IF f \in F THEN {p} ELSE usedBy[f]]
    /\ nested' = [nested EXCEPT ![p] = @ \cup F]
    /\ holders' = [f \in Frame |-> IF f \in F THEN {p} ELSE holders[f]]
    /\ wanted' = [wanted EXCEPT ![p] = @ - Cardinality(F)]
    /\ pressure' = Calm
    /\ UNCHANGED <<entitled, leaving, tlb, returned>>

Unmap(p, F) == /\ nested' = [nested EXCEPT ![p] = @ \ F]
               /\ leaving' = [leaving EXCEPT ![p] = @ \cup F]
               /\ UNCHANGED <<frames, pool, usedBy, tlb, wanted, pressure>>

TakeIn(p) == /\ returned[p] # {}
             /\ Unmap(p, IF ChecksReturns THEN returned[p] \cap nested[p] ELSE returned[p])
             /\ returned' = [returned EXCEPT ![p] = {}]

Retire(p) == /\ leaving[p] # {}
             /\ tlb' = IF Flushes THEN [tlb EXCEPT ![p] = @ \ leaving[p]] ELSE tlb
             /\ pool' = pool \cup leaving[p]
             /\ holders' = [f \in Frame |-> IF f \in leaving[p] THEN {} ELSE holders[f]]
             /\ leaving' = [leaving EXCEPT ![p] = {}]
             /\ UNCHANGED <<entitled, usedBy, nested, mail>>

Signal == /\ pool = {} /\ pressure < Urgent /\ \E p \in Process : wanted[p] > 0
          /\ pressure' = pressure + 1
          /\ UNCHANGED <<frames, ledger, tlb, wanted, returned>>

Revoke(p) == /\ Revokes /\ pressure = Urgent /\ pool = {}
             /\ Cardinality(nested[p]) > Guarantee /\ \E q \in Process : Owed(q)
             /\ \E f \in nested[p] : Unmap(p, {f})
             /\ UNCHANGED returned

Kernel == Signal \/ \E p \in Process : Scrub(p) \/ Give(p) \/ TakeIn(p) \/ Retire(p) \/ Revoke(p)

FairTo(p) == /\ SF_vars(Scrub(p)) /\ SF_vars(Give(p))
             /\ WF_vars(Signal \/ \E q \in Process : Revoke(q) \/ Retire(q))

Spec == Init /\ [][Kernel \/ \E p \in Process : Calls(p) \/ Computes(p)]_vars

-----------------------------------------------------------------------------
ReachesOnlyItsOwn == \A p \in Process : nested[p] \cup tlb[p] \subseteq HeldBy(p)

NoneLost == pool \cup UNION {nested[p] \cup leaving[p] : p \in Process} = Frame

GuaranteeIsMet(p) == Owed(p) ~> ~Owed(p)

\* False by design: a process gets its own frames back as it left them.
AlwaysCleared == [][\A f \in pool \ pool' : entitled[f] = Process]_vars
=============================================================================
