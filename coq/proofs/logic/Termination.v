(** No program is ever stuck: if the power stays on, it can run to its end. *)
From Perdure Require Export Language.
From Perdure Require Import Runs.
From Perdure Require Fences.

Definition only_one_thread (base : contents) (m : memory) : Prop :=
  reachable (booted base) m ∧ ∀ t, t ≠ the_thread → buffer (core_of m t) = [].

Lemma only_one_thread_next base m l :
  only_one_thread base m → enabled (booted base) m l →
  of_hardware l ∨ (∃ a, l = Act the_thread a) →
  only_one_thread base (next (booted base) m l).
Proof.
  intros [Hreachable Hidle] Henabled Hl. split; [by apply reachable_next|].
  intros t Ht. destruct Hl as [Hl|[a ->]].
  - destruct l as [|u s|s]; simpl in Hl; [done| |by apply Hidle].
    subst u. simpl. rewrite core_of_make_visible, core_of_set_core, decide_False; auto.
  - destruct a; simpl; rewrite ?core_of_make_visible, core_of_set_core, decide_False; auto.
Qed.

Section termination.
  Context {note job A : Type} (main : job → program note A).
  Implicit Types w : world note job A.

  Definition alone w : Prop := only_one_thread (at_boot w) (machine w).
  Definition can_end w : Prop := ∃ w' a, rtc proceeds w w' ∧ still_to_run w' = Return a.

  Lemma proceeds_alone w w' : proceeds w w' → alone w → alone w'.
  Proof. destruct 1; intros Hw; try done; apply only_one_thread_next; eauto. Qed.

  Lemma arises_alone base w : arises main base w → alone w.
  Proof.
    assert (∀ img j notes, alone (power_on main img j notes)) as Hboot.
    { split; [apply reachable_reset|done]. }
    intros [j Hrun]. pose proof (Hboot base j []) as Halone.
    induction Hrun as [|w1 w2 w3 [] _ IH]; eauto using proceeds_alone.
  Qed.

  Lemma can_end_after w w' : proceeds w w' → alone w → (alone w' → can_end w') → can_end w.
  Proof.
    intros Hstep Hw (last & a & Hsteps & Hreturned); [by eapply proceeds_alone|].
    exists last, a. split; [by eapply rtc_l|done].
  Qed.

  (** A silent run of the machine is a run of the world: no other thread has a store to drain. *)
  Lemma can_end_after_silence base m steps m' j p notes :
    run (booted base) m steps m' → silent steps → only_one_thread base m →
    (only_one_thread base m' → can_end (World base m' j p notes)) →
    can_end (World base m j p notes).
  Proof.
    revert m. induction steps as [|l steps IH]; intros m; [intros ->; auto|].
    intros [Henabled Hrun] Hsilent Hm Hend.
    assert (∀ t, actions_of t [l] = [] ∧ actions_of t steps = []) as Hparts.
    { intros t. apply app_eq_nil. rewrite <-actions_of_app. apply Hsilent. }
    assert (of_hardware l) as Hhardware.
    { destruct l as [t a|t s|s]; simpl; [| |done].
      - destruct (Hparts t) as [Hnone _]. simpl in Hnone. by rewrite decide_True in Hnone.
      - destruct (decide (t = the_thread)) as [|Ht]; [done|].
        simpl in Henabled. by rewrite (proj2 Hm t Ht) in Henabled. }
    eapply can_end_after; [by apply (by_hardware _ _ _ _ _ l)|done|].
    intros Hnext. apply IH; [done| |done..]. intros t. apply Hparts.
  Qed.

  (** By induction on the program. Only a fence ever waits, and the hardware alone can bring the
      machine to a state in which a dfence, and so any fence, may pass. *)
  Theorem never_stuck base w : arises main base w → can_end w.
  Proof.
    intros Hw%arises_alone. destruct w as [img m j p notes]. revert m notes Hw.
    induction p as [a|x k IH|x v k IH|f k IH|k IH|n k IH]; intros m notes Hw.
    - by eexists _, a; split; [apply rtc_refl|].
    - eapply can_end_after; [by apply by_acting; [constructor|]|done|apply IH].
    - eapply can_end_after; [by apply by_acting; [constructor|]|done|apply IH].
    - (* A fence. *)
      destruct (Fences.dfence_completes _ m the_thread (proj1 Hw))
        as (steps & m' & Hrun & Hsilent & Hdrained & Hdurable).
      apply (can_end_after_silence _ _ _ _ _ _ _ Hrun); [done..|]. intros Hm'.
      eapply can_end_after; [apply by_acting; [constructor|by destruct f]|done|apply IH].
    - eapply can_end_after; [apply (by_picking _ _ _ _ _ 0)|done|apply IH].
    - eapply can_end_after; [apply by_telling|done|apply IH].
  Qed.
End termination.
