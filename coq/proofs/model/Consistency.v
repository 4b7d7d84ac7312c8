(** An execution that has a schedule obeys the TSO axioms. *)
From Perdure Require Export Schedule.

Section consistency.
  Context {G : execution} (L : list event).
  Context (HL : schedule L) (complete : ∀ e, Run e → e ∈ L) (ranked : ∀ e, rank e = time L e).
  #[local] Set Default Proof Using "All".

  Lemma access_done e : Access e → e ∈ L.
  Proof. intros. apply complete. by left. Qed.
  Lemma load_done e : Load e → e ∈ L.
  Proof. intros. apply access_done. by left. Qed.
  Lemma store_done e : Store e → e ∈ L.
  Proof. intros. apply access_done. by right. Qed.
  #[local] Hint Resolve access_done load_done store_done : core.

  Lemma stores_in_order a b : Access a → po a b → Store b → time L a < time L b.
  Proof. intros. apply po_store_precedes; auto. Qed.

  Definition source_time r := from_option (time L) 0 (source r).

  (** A load reads the newest of the stores that it can see. *)
  Lemma source_newest r c :
    Load r → Writes (location r) c → time L c < time L r ∨ po c r → time L c ≤ source_time r.
  Proof.
    intros Hr Hc Hseen. unfold source_time.
    destruct (schedule_at L HL r) as (done & [_ _ _ Hsource _] & Hdone & Hsub); [auto|].
    assert (∀ s, Store s → s ∈ done ↔ time L s < time L r) as Hbefore.
    { intros s ?%store_done%time_pos. rewrite Hdone. unfold precedes. lia. }
    assert (sees done r c) as Hsees by (split; [done|]; by rewrite Hbefore by apply Hc).
    specialize (Hsource Hr). destruct (source r) as [w|]; [simpl|by destruct (Hsource c)].
    destruct Hsource as [[[Hw _] _] Hmax], Hc as [Hc _].
    destruct (Hmax c Hsees) as [->|[[]%Hsub|[Hw' [Hc'|]]]]; [lia..| |].
    - rewrite Hbefore in Hw', Hc' by done. lia.
    - apply Nat.lt_le_incl, stores_in_order; [by right|done..].
  Qed.

  (** The store that a load reads is older than any that comes after the load. *)
  Lemma source_older r s : Load r → Store s → r = s ∨ po r s → source_time r < time L s.
  Proof.
    intros Hr Hs Hrs. unfold source_time. destruct (source r) as [w|] eqn:Hw; simpl.
    2: { apply time_pos. auto. }
    assert (time L r ≤ time L s).
    { destruct Hrs as [->|]; [done|]. apply Nat.lt_le_incl, stores_in_order; [by left|done..]. }
    destruct (source_precedes L HL w r) as [[? _] [[]|]]; [done|auto|lia|].
    apply stores_in_order; [by right| |done]. destruct Hrs as [<-|]; [|etrans]; done.
  Qed.

  Lemma from_reads_time r s : from_reads r s → source_time r < time L s ∧ time L r < time L s.
  Proof.
    intros (Hr & Hs & Hne & Hco)%from_reads_iff.
    assert (source_time r < time L s ∧ location s = location r) as [? ?].
    { unfold source_time. destruct (source r) as [w|] eqn:Hw; simpl.
      - destruct (source_precedes L HL w r) as [[_ <-] _]; [done|auto|].
        destruct Hco as (_ & _ & ? & ?). by rewrite <-!ranked.
      - split; [apply time_pos; auto|done]. }
    pose proof (source_newest r s Hr ltac:(done)).
    assert (time L r ≠ time L s) by (intros ?%time_inj; auto). lia.
  Qed.

  Lemma schedule_respects_vmo : respects_vmo L.
  Proof.
    intros a b [Hpreserved|[[Hrf Hext]|[(Hstore & _ & _ & Hrank)|Hfr]]] Hb.
    - by apply preserved_precedes.
    - by destruct (source_precedes L HL a b) as [_ [|[]]].
    - split; [apply time_pos; auto|by rewrite <-!ranked].
    - split; [|by apply from_reads_time].
      apply from_reads_iff in Hfr as [Hload _]. apply time_pos. auto.
  Qed.

  (** In the history of one location, a load stands just after the store it reads. *)
  Definition place e := if decide (Store e) then 2 * time L e else 2 * source_time e + 1.

  Lemma po_loc_place a b : po a b → same_loc a b → place a ≤ place b.
  Proof.
    intros Hpo (Ha & Hb & Hloc). unfold place.
    destruct (decide (Store a)), (decide (Store b)).
    - pose proof (stores_in_order a b). intuition lia.
    - pose proof (source_newest b a). unfold Writes, Access in *. intuition lia.
    - pose proof (source_older a b). unfold Access in *. intuition lia.
    - destruct Ha as [Ha|], Hb as [Hb|]; [|done..].
      cut (source_time a ≤ source_time b); [lia|]. unfold source_time at 1.
      destruct (source a) as [w|] eqn:Hw; simpl; [|lia].
      destruct (source_precedes L HL w a) as [? Hwa]; [done|auto|].
      apply source_newest; [done|congruence|]. destruct Hwa as [[]|]; [left|right; by etrans].
      destruct (preserved_precedes L HL a b); [|auto|lia].
      apply preserved_iff. unfold overtakes, Buffered, Run, Access. tauto.
  Qed.

  (** Each relation that must be acyclic lies within a strict order: [vmo] within the schedule's,
      and that of coherence within the order of places, with program order to break ties. *)
  Lemma schedule_consistent : consistent.
  Proof.
    split.
    - (* The execution is well formed. *)
      assert (∀ r, Load r → value_read r =
        from_option value_written (initial start (location r)) (source r)) as Hvalue.
      { intros r Hr. destruct (schedule_at L HL r) as (done & [] & _); auto. }
      split.
      + intros w r Hrf. pose proof Hrf as [Hr Hw].
        destruct (source_precedes L HL w r) as [[] _]; [done|auto|]. by rewrite Hvalue, Hw.
      + intros r [Hr Hw]. by rewrite Hvalue, Hw.
      + intros a b Ha _ _. rewrite !ranked. apply time_inj. auto.
    - (* Coherence. *)
      apply (acyclic_by_order _ (λ a b, place a < place b ∨ place a ≤ place b ∧ a.2 < b.2)).
      { split; [intros ??|intros ?????]; lia. }
      intros a b [[Hpo Hsame_loc]|[[Hb Hw]|[(Ha & Hb & _ & Hrank)|Hfr]]].
      + (* [po] at one location. *)
        right. split; [by apply po_loc_place|apply Hpo].
      + (* [reads_from]. *)
        left. destruct (source_precedes L HL a b) as [[Ha _] _]; [done|auto|].
        pose proof (source_older b b Hb) as Hrmw. unfold place, source_time in *.
        rewrite Hw in *. simpl from_option in *. repeat case_decide; intuition lia.
      + (* [co]. *)
        left. unfold place. rewrite !decide_True, <-!ranked by done. lia.
      + (* [from_reads]. *)
        left. destruct (from_reads_time a b Hfr). apply from_reads_iff in Hfr as (_ & Hb & _).
        unfold place. repeat case_decide; intuition lia.
    - (* TSO. *)
      apply (acyclic_by_order _ (precedes L) _). intros a b Hab.
      apply schedule_respects_vmo; [done|]. apply complete.
      destruct Hab as [?%preserved_iff|[[[] _]|[Hco|?%from_reads_iff]]];
        unfold Run, Access, co in *; tauto.
  Qed.
End consistency.
