(** Figure 4.9a, as printed, is not failure-atomic. *)
From Perdure Require Export Protocol Datatypes Scheduler.

Definition one_tree : application := one_at_each_root (search_tree 8).
Definition insert_key (k : val) : operation one_tree := [Call 0 k].
Definition only_key (k : val) : list tree := [Tree [k] [Null; Null]].

Definition three_inserts : list (command (operation one_tree)) :=
  [Update (insert_key 1); Sync; Update (insert_key 2); Update (insert_key 3)].

(** The third insert has built its shadow. Its nodes persist, the second's root word does not. *)
Definition crash_before_third_fence : list (move (list (command (operation one_tree)))) :=
  [UntilTold 7; Persists (seq 2 30); CrashInto []; UntilTold 8].

Definition reports_then (found : list tree) : list (report (operation one_tree)) :=
  [Recovered [Null]; Committing (insert_key 1); Committed; Synced;
   Committing (insert_key 2); Committed; Committing (insert_key 3); Recovered found].

(** Follow the judge through the reports. None of the states that it then keeps has that shape. *)
Lemma only_key_3_breaks_promise : ¬ keeps_promise one_tree [Leaf] (reports_then (only_key 3)).
Proof.
  intros [last Haccepts]. cbn [accepts reports_then] in Haccepts.
  repeat match goal with
  | Hrest : ∃ _, allows _ _ _ _ ∧ _ |- _ =>
      destruct Hrest as (? & Hallows & Hrest); inversion Hallows; clear Hallows; subst
  | Hin : _ ∈ [] |- _ => by apply elem_of_nil in Hin
  | Hin : _ ∈ _ :: _ |- _ => apply elem_of_cons in Hin as [->|Hin]; try discriminate
  end.
Qed.

Definition six_blocks : layout := Layout 1 5 6.

(** The same commands and the same crash do the mended commit no harm. *)
Example mended_commit_survives :
  can_tell (client six_blocks one_tree AfterNextFence) blank (reports_then (only_key 1)).
Proof. by_playing three_inserts crash_before_third_fence. Qed.

(** The third insert reuses the block that the durable root still names. *)
Theorem printed_commit_fails :
  can_tell (client six_blocks one_tree AsPrinted) blank (reports_then (only_key 3)) ∧
  ¬ failure_atomic six_blocks one_tree AsPrinted [Leaf].
Proof.
  assert (can_tell (client six_blocks one_tree AsPrinted) blank (reports_then (only_key 3)))
    as Hrun.
  { by_playing three_inserts crash_before_third_fence. }
  split; [exact Hrun|]. destruct Hrun as (w & Hw & Htold). intros Hatomic.
  apply only_key_3_breaks_promise. rewrite <-Htold. by apply (Hatomic blank).
Qed.
