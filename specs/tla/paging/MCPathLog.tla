------------------------------ MODULE MCPathLog ------------------------------
(* PathLog until it has recorded MaxRecorded accesses. The handler runs on after that. *)
EXTENDS PathLog

CONSTANT MaxRecorded

MCSpec == Init /\ [][Next /\ Len(recorded') <= MaxRecorded]_vars /\ WF_vars(Handler)

RefinesQueue == InOrder!Spec
=============================================================================
