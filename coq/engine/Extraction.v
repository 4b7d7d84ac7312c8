(** The enumerator as OCaml. Numbers stay Coq's own, so no arithmetic is taken on trust. *)
From Coq Require Import Extraction ExtrOcamlBasic.
From Perdure Require Import Enumerator.

Set Warnings "-extraction".
Extraction "enumerator.ml" enumerate.
