(** The relations of the axioms, in the forms that proofs want. *)
From Perdure Require Export Axioms.

(** Settles a goal that follows from the kinds of the events in it. *)
Ltac by_kind :=
  unfold PM, Run, Access, Atomic, Draining, EpochEnd, Is, Load, Store in *;
  repeat match goal with
  | H : label _ = Some _ |- _ => rewrite ?H in *; clear H
  | |- context [label ?e] => destruct (label e) as [[| | |[]]|]
  | _ : context [label ?e] |- _ => destruct (label e) as [[| | |[]]|]
  end; intuition congruence.

#[global] Instance fence_eq_dec : EqDecision fence.
Proof. solve_decision. Defined.
#[global] Instance action_eq_dec : EqDecision action.
Proof. solve_decision. Defined.

Lemma decision_iff (P Q : Prop) : (P ↔ Q) → Decision Q → Decision P.
Proof. intros ? []; [left|right]; tauto. Qed.

Lemma sequence_only {A} (X Y : A → Prop) r a b : (⦗X⦘ ⨾ r ⨾ ⦗Y⦘) a b ↔ X a ∧ r a b ∧ Y b.
Proof. unfold sequence, only. naive_solver. Qed.

Lemma acyclic_by_order {A} (r less : relation A) :
  StrictOrder less → (∀ a b, r a b → less a b) → acyclic r.
Proof.
  intros ? Hless a Hcycle. apply (irreflexivity less a).
  revert Hcycle. generalize a at 1 3. induction 1; [|etrans]; eauto.
Qed.

Lemma acyclic_minimal `{Countable A} (r : relation A) `{!RelDecision r} (X : gset A) a :
  acyclic r → a ∈ X → ∃ b, b ∈ X ∧ r^* b a ∧ ∀ c, c ∈ X → ¬ r c b.
Proof.
  intros Hr. revert a. induction (set_wf X) as [X _ IH]; intros a Ha.
  destruct (decide (set_Exists (λ c, r c a) X)) as [(c & Hc & Hca)|Hnone].
  2: { exists a. split_and!; [done..|]. intros c ??. apply Hnone. by exists c. }
  assert (c ≠ a) by (intros ->; by apply (Hr a), tc_once).
  destruct (IH (X ∖ {[a]})) with c as (b & ? & Hbc & Hmin);
    [split; [set_solver|intros ?%(λ H, H a Ha); set_solver]|set_solver|].
  exists b. split_and!; [set_solver|by eapply rtc_r|]. intros d ? Hdb.
  destruct (decide (d = a)) as [->|]; [|apply (Hmin d); set_solver].
  apply (Hr a). eapply tc_rtc_r; [by apply tc_once|by eapply rtc_r].
Qed.

Section events.
  Context {G : execution}.

  #[global] Instance Load_dec e : Decision (Load e).
  Proof. unfold Load. destruct (label e) as [[]|]; apply _. Qed.
  #[global] Instance Store_dec e : Decision (Store e).
  Proof. unfold Store. destruct (label e) as [[]|]; apply _. Qed.

  #[global] Instance Is_dec f e : Decision (Is f e).
  Proof. unfold Is. apply _. Qed.
  #[global] Instance po_dec : RelDecision po.
  Proof. intros a b. unfold po. apply _. Qed.

  #[global] Instance po_strict : StrictOrder po.
  Proof. split; unfold po; [intros ? []|intros ??? [] []]; lia. Qed.

  Lemma po_total (a b : event) : a.1 = b.1 → po a b ∨ a = b ∨ po b a.
  Proof. destruct a as [t i], b as [u j]. unfold po. rewrite pair_equal_spec. simpl. lia. Qed.

  Lemma po_succ a t n : po a (t, S n) ↔ po a (t, n) ∨ a = (t, n).
  Proof. destruct a. unfold po. rewrite pair_equal_spec. simpl. lia. Qed.

  Definition Writes x e := Store e ∧ location e = x.

  (** A store that goes through the buffer. *)
  Definition Buffered e := Store e ∧ ¬ Load e.

  (** The one pair that TSO lets out of program order. *)
  Definition overtakes b a := Buffered a ∧ Load b ∧ ¬ Store b.

  Lemma preserved_iff a b : preserved a b ↔ Run a ∧ po a b ∧ Run b ∧ ¬ overtakes b a.
  Proof.
    unfold preserved, either, overtakes, Buffered. rewrite !sequence_only.
    assert (∀ e, Draining e → ¬ Load e ∧ ¬ Store e) as Hfence by (intros; by_kind).
    pose proof (Hfence a). pose proof (Hfence b). unfold Run, Access, Atomic. clear Hfence.
    split; [tauto|]. intros ([[]|] & ? & [[]|] & ?); eauto 12.
    destruct (decide (Load a)); [eauto|]. destruct (decide (Store b)); [eauto 12|tauto].
  Qed.

  Lemma from_reads_iff r s :
    from_reads r s ↔
    Load r ∧ Store s ∧ r ≠ s ∧
    match source r with Some w => co w s | None => location r = location s end.
  Proof.
    unfold from_reads, both, either. rewrite sequence_only.
    unfold sequence, flip, reads_from, ReadsInitial, same_loc, Access, co.
    destruct (source r); naive_solver.
  Qed.

  #[global] Instance vmo_dec : RelDecision vmo.
  Proof.
    intros a b.
    assert (Decision (preserved a b)).
    { eapply decision_iff; [apply preserved_iff|]. unfold overtakes, Buffered, Run. apply _. }
    assert (Decision (from_reads a b)).
    { eapply decision_iff; [apply from_reads_iff|]. destruct (source a); apply _. }
    apply _.
  Qed.

  (** [a] would epoch-happen-before a plain store that stood at [e]. *)
  Definition ordered_at (e a : event) : Prop :=
    ∃ c, po c e ∧ (Store a ∧ po a c ∧ EpochEnd c ∨ ehb a c).

  Lemma ehb_step a b c : ehb a b → (is_read_by ∪ᵣ then_stores) b c → ehb a c.
  Proof. intros (s & ? & ?) ?. exists s. eauto using rtc_r. Qed.

  Lemma ehb_iff a e :
    ehb a e ↔ Store e ∧ ordered_at e a ∨ ∃ w, reads_from w e ∧ ehb a w.
  Proof.
    split.
    - intros (s & Hbase & [<-|(c & Hsc & Hlast)]%rtc_inv_r).
      + left. unfold earlier_epoch, sequence, only, ordered_at in *. naive_solver.
      + assert (ehb a c) by (by exists s).
        destruct Hlast as [?|(? & ? & -> & ?)]; unfold ordered_at; eauto 7.
    - intros [(? & c & ? & [(? & ? & ?)|?])|(w & ? & ?)].
      + exists e. split; [|done]. unfold earlier_epoch, sequence, only. naive_solver.
      + eapply ehb_step; [done|]. right. by exists e.
      + eapply ehb_step; [done|]. by left.
  Qed.

  Lemma ordered_at_succ t n a :
    ordered_at (t, S n) a ↔
    ordered_at (t, n) a ∨ (Store a ∧ po a (t, n) ∧ EpochEnd (t, n)) ∨
    ∃ w, reads_from w (t, n) ∧ ehb a w.
  Proof.
    unfold ordered_at. setoid_rewrite po_succ. split.
    - intros (c & [?| ->] & Hc); [by eauto|]. destruct Hc as [|[[]|]%ehb_iff]; auto.
    - intros [(c & ? & ?)|[|]]; [by eauto|exists (t, n)..]; [auto|]. rewrite ehb_iff. auto.
  Qed.

  Lemma ehb_fence a f b : Store a → po a f → EpochEnd f → po f b → Store b → ehb a b.
  Proof. intros. apply ehb_iff. left. unfold ordered_at. eauto 8. Qed.

  Lemma ehb_through a w r s : ehb a w → reads_from w r → po r s → Store s → ehb a s.
  Proof. intros. apply (ehb_step a r); [apply (ehb_step a w); [|left]|right; exists s]; done. Qed.

  Lemma pmo_once a b : PM a → co a b ∨ ehb a b → PM b → pmo a b.
  Proof. intros. by apply tc_once, sequence_only. Qed.

  Definition events : gset event :=
    list_to_set (t ← seq 0 (length threads); pair t <$> seq 0 (length (threads !!! t))).

  Lemma elem_of_events e : Run e → e ∈ events.
  Proof.
    intros He. assert (is_Some (label e)) as Hi by (apply not_eq_None_Some; by_kind).
    destruct e as [t i]. apply lookup_lt_is_Some in Hi. simpl in Hi.
    apply elem_of_list_to_set, elem_of_list_bind. exists t. split.
    - apply elem_of_list_fmap_1, elem_of_seq. lia.
    - apply elem_of_seq. rewrite list_lookup_total_alt in Hi.
      destruct (threads !! t) eqn:Ht; [apply lookup_lt_Some in Ht|simpl in Hi]; lia.
  Qed.
End events.
