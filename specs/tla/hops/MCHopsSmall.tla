----------------------------- MODULE MCHopsSmall ----------------------------
(***************************************************************************)
(* MCHops in one small scope, from which the claims about single questions *)
(* start. It misses some of the known faults, so check an edit to the      *)
(* design with MCHops itself.                                              *)
(***************************************************************************)
EXTENDS MCHops

=============================================================================
