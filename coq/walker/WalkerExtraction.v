(** The walker and the kernel's table edits as OCaml, for the C model to be tested against.
    Numbers stay Coq's own, so no arithmetic is taken on trust. *)
From Coq Require Import Extraction ExtrOcamlBasic.
From Perdure Require Import Encoding TableLayout.

(** A page's translation, and how many entries the walk read. *)
Definition report (memory : slot → entry) (root : frame) (v : page) : translation * nat :=
  (walk memory root v, length (trail memory root v)).

Definition walk_words (words : slot → word) : frame → page → translation * nat :=
  report (λ a, entry_of_word (words a)).

Definition walk_space (top : space) : page → translation * nat :=
  report (memory_of (λ _, top)) (root_of 0).

Fixpoint tables_in (t : tree) : nat :=
  match t with End _ => 0 | Table children => S (list_sum (map tables_in children)) end.

Set Warnings "-extraction".
Extraction "walker.ml" walk_words walk_space edit_space tables_in.
