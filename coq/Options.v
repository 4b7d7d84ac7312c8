(** Settings for every file of the development. *)
From stdpp Require Export prelude gmap.

#[export] Set Default Goal Selector "!".
#[export] Set Default Proof Using "Type".
