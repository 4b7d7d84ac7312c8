(** The tutorial's program: publishing a value by a flag. *)
From Perdure Require Export Language.

Definition data : loc := 0.
Definition flag : loc := 1.

Definition publish_data (f : fence) : program val unit :=
  write data 42 ;; barrier f ;; write flag 1 ;; barrier Dfence.

(** Runs at every boot, so it is its own recovery. It tells the world what [data] holds. *)
Definition publisher (f : fence) (_ : unit) : program val unit :=
  raised ← load flag;
  (if decide (raised = 0%Z) then publish_data f else Return ()) ;;
  v ← load data;
  tell v.

(** The crash invariant. *)
Record published (notes : list val) (img : contents) : Prop := {
  flag_vouches : img flag ≠ 0%Z → img data = 42%Z;
  told_is_durable : notes ≠ [] → img flag ≠ 0%Z;
  told_is_right : Forall (.= 42%Z) notes;
}.
