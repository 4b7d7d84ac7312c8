(** What the fences give, and other facts about reachable states. Each comes from the invariant
    of Represents.v, which holds of every such state for some execution. *)
From Perdure Require Export Soundness.

Section fences.
  Context (B : boot) (steps : list step) (m : memory) (Hrun : run B reset steps m).
  #[local] Set Default Proof Using "Hrun".

  Lemma stores_to_PM {G : execution} e a x :
    label e = Some a → stores_to a x → volatile start x = false → PM e.
  Proof using. unfold PM, Store, location. intros ->. by destruct a; simpl; intros; subst. Qed.

  (** The earlier store epoch-happens-before the later, and what has persisted is closed. *)
  Theorem ofence_orders t i j k a x f :
    actions_of t steps !! i = Some a → stores_to a x → volatile B x = false →
    actions_of t steps !! j = Some (Fence f) → f ≠ Mfence → i < j < k →
    (t, k) ∈ persisted m → (t, i) ∈ persisted m.
  Proof.
    destruct (run_represents _ _ _ Hrun) as (G & done & <- & Hm & Hthreads).
    destruct (persisted_ok _ _ Hm) as [Hvisible Hclosed _]. rewrite <-Hthreads.
    intros Hi Hstores Hpersistent Hj Hkind [Hij Hjk] Hk.
    pose proof (stores_to_PM (t, i) a x Hi Hstores Hpersistent) as Hpm.
    apply (Hclosed _ (t, k)); [|done]. split; [done|]. right.
    apply (ehb_fence _ (t, j)); [apply Hpm|done| |done|by apply Hvisible].
    destruct f; [done|by left|by right].
  Qed.

  (** The dfence has been issued, and is no store, so it has taken effect. *)
  Theorem dfence_persists t i j a x :
    actions_of t steps !! i = Some a → stores_to a x → volatile B x = false →
    actions_of t steps !! j = Some (Fence Dfence) → i < j → (t, i) ∈ persisted m.
  Proof.
    pose proof (clock_run _ _ _ _ t Hrun) as Hclock. revert Hclock.
    destruct (run_represents _ _ _ Hrun) as (G & done & <- & Hm & Hthreads). rewrite <-Hthreads.
    intros Hclock Hi Hstores Hpersistent Hj Hij.
    pose proof (lookup_lt_Some _ _ _ Hj) as Hissued. change (Is Dfence (t, j)) in Hj.
    apply (persisted_fenced _ _ (persisted_ok _ _ Hm) _ (t, j)); [by eapply stores_to_PM|done..|].
    destruct (issued_done _ _ _ (cores_ok _ _ Hm t) (t, j)) as [|[Hstore _]];
      [split; simpl; lia|by right; right|done|].
    exfalso. clear -Hj Hstore. by_kind.
  Qed.

  Lemma empty_buffer_can_persist t :
    buffer (core_of m t) = [] →
    ∃ more X, run B m more (set_persisted m X) ∧ silent more ∧ written (core_of m t) ⊆ X.
  Proof.
    destruct (run_represents _ _ _ Hrun) as (G & done & <- & Hm & _). intros Hempty.
    destruct (persist_exactly done m (list_to_set done) Hm) as (more & X & ? & ? & _ & HX).
    { intros a b ? [] ? _. apply elem_of_list_to_set, (precedes_elem _ a b).
      apply persists_before_precedes; [apply Hm|done..]. }
    exists more, X. split_and!; [done..|]. intros s [Hs ?]%(written_iff _ _ _ (cores_ok _ _ Hm t)).
    assert (s ∈ done) by (eapply empty_buffer_iff; [done..|left; right; apply Hs|done]).
    apply HX. right. by rewrite elem_of_list_to_set.
  Qed.

  Lemma buffered_not_persisted t s : s ∈ buffer (core_of m t) → name s ∉ persisted m.
  Proof.
    destruct (run_represents _ _ _ Hrun) as (G & done & _ & Hm & _).
    intros (_ & _ & _ & ?)%(lists_sound _ _ _ (buffer_lists _ _ _ (cores_ok _ _ Hm t))).
    by intros []%(persisted_visible _ _ (persisted_ok _ _ Hm)).
  Qed.

  Lemma persisted_after x s : s ∈ history m x → name s ∈ persisted m → after s ⊆ persisted m.
  Proof.
    destruct (run_represents _ _ _ Hrun) as (G & done & _ & Hm & _).
    intros [[_ _ Hafter] _]%(lists_sound _ _ _ (histories_ok _ _ Hm x)) ? a []%Hafter.
    apply (persisted_closed _ _ (persisted_ok _ _ Hm) a (name s)); [split; auto|done].
  Qed.
End fences.

(** The hardware drains every buffer, and then persists every store. *)
Theorem dfence_completes B m t :
  reachable B m →
  ∃ steps m', run B m steps m' ∧ silent steps ∧ enabled B m' (Act t (Fence Dfence)).
Proof.
  intros [steps0 Hrun0]. destruct (drain_all B m) as (steps1 & m1 & Hrun1 & Hsilent1 & Hdrained).
  destruct (empty_buffer_can_persist B (steps0 ++ steps1) m1) with t
    as (steps2 & X & Hrun2 & Hsilent2 & Hdurable); [apply run_app; eauto|done|].
  exists (steps1 ++ steps2), (set_persisted m1 X). rewrite run_app.
  split_and!; [eauto|by apply silent_app|]. split; [apply Hdrained|done].
Qed.
