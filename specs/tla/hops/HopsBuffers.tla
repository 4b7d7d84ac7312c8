----------------------------- MODULE HopsBuffers ----------------------------
(***************************************************************************)
(* The persist buffers. Each store has an entry of its own, however many   *)
(* other versions of its location are buffered.                            *)
(*                                                                         *)
(*                   Send            Write              Ack                *)
(*       "waiting"  ------> "sent"  -------> "written" -----> gone         *)
(*                                                                         *)
(* A "sent" entry stands for a request on its way to a controller, and a   *)
(* "written" one for an acknowledgement on its way back. Neither kind of   *)
(* message keeps any order.                                                *)
(***************************************************************************)
EXTENDS HopsTimestamps, HopsControllers

VARIABLES persistBuffer, \* persistBuffer[c]: c's entries, oldest first
          ackedTS        \* ackedTS[c]: the timestamp of c's latest acknowledged entry

buffers == <<persistBuffer, ackedTS>>

Entry == [loc : Loc, value : Value, ts : Nat, tuples : SUBSET Tuple,
          stage : {"waiting", "sent", "written"}]

BuffersTypeOK ==
    /\ persistBuffer \in [Core -> Seq(Entry)]
    /\ \A c \in Core : Len(persistBuffer[c]) <= Capacity
    /\ ackedTS \in [Core -> Nat]

IsBuffered(l) ==
    \E c \in Core : \E i \in DOMAIN persistBuffer[c] : LineOf(persistBuffer[c][i].loc) = l

IsAt(c, i, stage) == i \in DOMAIN persistBuffer[c] /\ persistBuffer[c][i].stage = stage

MaySend(c, i) ==
    /\ IsAt(c, i, "waiting")
    /\ AllMet(persistBuffer[c][i].tuples)
    /\ \A j \in 1 .. i - 1 :
           LET older == persistBuffer[c][j]
           IN  /\ older.ts = persistBuffer[c][i].ts \* earlier epochs have been acknowledged
               /\ VersionsKeepOrder => older.loc # persistBuffer[c][i].loc
               /\ TupleBlocksBuffer => AllMet(older.tuples)

\* What c would tell GlobalTS now.
Reportable(c) ==
    CASE ~ReportsOldestEpoch     -> ackedTS[c]
      [] persistBuffer[c] = <<>> -> localTS[c]
      [] OTHER                   -> Head(persistBuffer[c]).ts

Enqueue(c, x, v, ts, tuples) ==
    LET entry == [loc |-> x, value |-> v, ts |-> ts, tuples |-> tuples, stage |-> "waiting"]
    IN  /\ Len(persistBuffer[c]) < Capacity
        /\ persistBuffer' = [persistBuffer EXCEPT ![c] = Append(@, entry)]
        /\ UNCHANGED ackedTS

SendEntry(c, i) ==
    /\ MaySend(c, i)
    /\ persistBuffer' = [persistBuffer EXCEPT ![c][i].stage = "sent"]
    /\ UNCHANGED <<ackedTS, timestamps, controllers>>

WriteEntry(c, i) ==
    /\ IsAt(c, i, "sent")
    /\ Accept(persistBuffer[c][i].loc, persistBuffer[c][i].value)
    /\ persistBuffer' = [persistBuffer EXCEPT ![c][i].stage = "written"]
    /\ UNCHANGED <<ackedTS, timestamps>>

AckEntry(c, i) ==
    /\ IsAt(c, i, "written")
    /\ ackedTS' = [ackedTS EXCEPT ![c] = persistBuffer[c][i].ts]
    /\ persistBuffer' = [persistBuffer EXCEPT ![c] = SubSeq(@, 1, i - 1) \o SubSeq(@, i + 1, Len(@))]
    /\ UNCHANGED <<timestamps, controllers>>

\* "At regular intervals", so GlobalTS may lag by any amount.
ReportEpochs(c) ==
    /\ globalTS[c] < Reportable(c)
    /\ globalTS' = [globalTS EXCEPT ![c] = Reportable(c)]
    /\ UNCHANGED <<localTS, held, buffers, controllers>>

=============================================================================
