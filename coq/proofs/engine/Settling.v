(** Persisting can be put off until a dfence or the crash, and having done it early
    stops nothing. No fact here needs the state to be reachable. *)
From Perdure Require Export Enumerator Searching Runs.

Notation "m ◂ X" := (set_persisted m X) (at level 20).

Lemma set_persisted_same m : m ◂ persisted m = m.
Proof. by destruct m. Qed.

Definition is_persist (l : step) : Prop := match l with Persist _ => True | _ => False end.

Lemma thinned_sound sets X : X ∈ thinned sets → X ∈ sets.
Proof.
  induction sets as [|Y sets IH]; simpl; [done|]. rewrite !elem_of_cons, elem_of_list_filter. tauto.
Qed.

Lemma thinned_complete sets Y : Y ∈ sets → ∃ X, X ∈ thinned sets ∧ X ⊆ Y.
Proof.
  induction 1 as [Y sets|Y Z sets _ (X & ? & ?)]; simpl; [exists Y; by split; [left|]|].
  destruct (decide (Z ⊆ X)); [exists Z; split; [left|by etrans]|].
  exists X. split; [right|done]. by apply elem_of_list_filter.
Qed.

Lemma last_filter_stronger {A} (P Q : A → Prop) `{∀ a, Decision (P a), ∀ a, Decision (Q a)} l a :
  (∀ b, Q b → P b) → last (filter P l) = Some a → Q a → last (filter Q l) = Some a.
Proof.
  intros HQ Hlast ?. induction l as [|b l IH] using rev_ind; [done|].
  rewrite filter_app, filter_cons, filter_nil in *. destruct (decide (P b)).
  - rewrite last_snoc in Hlast. simplify_eq. by rewrite decide_True, last_snoc.
  - rewrite decide_False by auto. rewrite (right_id [] (++)) in *. auto.
Qed.

Lemma filter_shrinks {A} (P Q : A → Prop) `{∀ a, Decision (P a), ∀ a, Decision (Q a)} l a :
  (∀ b, Q b → P b) → a ∈ l → P a → ¬ Q a → length (filter Q l) < length (filter P l).
Proof.
  intros HQ Ha ??. assert (∀ k, length (filter Q k) ≤ length (filter P k)) as Hle.
  { induction k as [|b k]; [done|]. rewrite !filter_cons. specialize (HQ b).
    repeat case_decide; simpl; tauto || lia. }
  induction Ha as [a l|a b l _ IH]; rewrite !filter_cons.
  - rewrite decide_False, decide_True by done. specialize (Hle l). simpl. lia.
  - specialize (HQ b). repeat case_decide; simpl; intuition lia.
Qed.

Section settling.
  Context {H : hasher} (B : boot).
  Implicit Types (m : memory) (X Y Z : gset event).

  Definition persists m X Y : Prop := ∃ s, enabled B (m ◂ X) (Persist s) ∧ Y = {[ name s ]} ∪ X.
  Definition settles m : relation (gset event) := rtc (persists m).

  Lemma settles_subseteq m X Y : settles m X Y → X ⊆ Y.
  Proof. induction 1 as [|X ? Y (s & _ & ->)]; set_solver. Qed.

  Lemma enabled_more m X Z l :
    enabled B (m ◂ X) l → X ⊆ Z → (∀ s, l = Persist s → name s ∉ Z) → enabled B (m ◂ Z) l.
  Proof.
    intros Hl ? Hnew. destruct l as [t [| | |[]]| |s]; try exact Hl.
    - destruct Hl. split; [done|]. by trans X.
    - destruct Hl as (? & Hlast & ?). split_and!; [done| |by trans X].
      eapply last_filter_stronger; [|exact Hlast|by apply Hnew]. simpl. set_solver.
  Qed.

  Lemma settles_between m X Y Z : settles m X Y → X ⊆ Z → Z ⊆ Y → settles m Z Y.
  Proof.
    intros Hsettles. revert Z. induction Hsettles as [X|X ? Y (s & Hs & ->) HY IH]; intros Z ??.
    { replace Z with X by set_solver. apply rtc_refl. }
    apply settles_subseteq in HY. destruct (decide (name s ∈ Z)); [apply IH; set_solver|].
    apply (rtc_l _ _ ({[name s]} ∪ Z)); [|apply IH; set_solver].
    exists s. split; [|done]. apply (enabled_more _ X); [done..|]. by intros ? [= <-].
  Qed.

  Lemma next_set_persisted m X l : ¬ is_persist l → next B (m ◂ X) l = next B m l ◂ X.
  Proof. destruct l as [t [| | |[]]| |]; done || by intros []. Qed.

  Lemma persisted_next m l : ¬ is_persist l → persisted (next B m l) = persisted m.
  Proof. destruct l as [t []| |]; done || by intros []. Qed.

  (** A store that becomes visible joins the far end of its queue. *)
  Lemma persists_make_visible m s X Y : persists m X Y → persists (make_visible m s) X Y.
  Proof.
    intros (s' & (? & Hlast & ?) & ->). exists s'. split; [|done]. split_and!; [done| |done].
    unfold pending in *. change (history (?m ◂ X)) with (history m) in *.
    rewrite history_make_visible. case_decide; [|done]. rewrite filter_cons. case_decide; [|done].
    by rewrite last_cons; simpl in *; rewrite Hlast.
  Qed.

  Lemma settles_next m l X Y : settles m X Y → settles (next B m l) X Y.
  Proof.
    apply rtc_subrel. clear X Y. intros X Y Hstep.
    destruct l as [t []| |]; try exact Hstep; by apply persists_make_visible.
  Qed.

  Lemma pending_visible m X s :
    last (pending (m ◂ X) (address s)) = Some s →
    name s ∉ X ∧ ∃ stores, (address s, stores) ∈ map_to_list (histories m) ∧ s ∈ stores.
  Proof.
    intros [rest Hrest]%last_Some.
    assert (s ∈ pending (m ◂ X) (address s)) as [? Hs]%elem_of_list_filter
      by (rewrite Hrest; set_solver).
    split; [done|]. setoid_rewrite elem_of_map_to_list. unfold history in Hs.
    rewrite lookup_total_alt in Hs. simpl in Hs.
    destruct (histories m !! address s); [eauto|by apply elem_of_nil in Hs].
  Qed.

  Lemma elem_of_persist_one m X Y :
    Y ∈ persist_one B m (map_to_list (histories m)).*1 X ↔ persists m X Y.
  Proof.
    unfold persist_one. rewrite elem_of_list_fmap. setoid_rewrite elem_of_list_filter.
    split; [intros (s & ? & ? & _); by exists s|]. intros (s & Hs & ?). exists s.
    split_and!; [done..|]. destruct Hs as (_ & Hlast & _). apply elem_of_list_omap.
    exists (address s). split; [|done]. apply pending_visible in Hlast as (_ & stores & ? & _).
    apply elem_of_list_fmap. by exists (address s, stores).
  Qed.

  (** Each persist leaves fewer stores pending, so the search is deep enough. *)
  Lemma elem_of_settlings m Y : Y ∈ settlings B m ↔ settles m (persisted m) Y.
  Proof.
    set (unpersisted X := length (filter (λ s, name s ∉ X) (map_to_list (histories m) ≫= snd))).
    unfold settlings. rewrite (elem_of_descendants _ unpersisted); subst unpersisted; cbv beta.
    - split.
      + intros (X & ->%elem_of_list_singleton & Hsteps). revert Hsteps. apply rtc_subrel.
        intros ??. apply elem_of_persist_one.
      + intros Hsteps. exists (persisted m). split; [left|]. revert Hsteps. apply rtc_subrel.
        intros ??. apply elem_of_persist_one.
    - intros X ? (s & (_ & (? & stores & ? & ?)%pending_visible & _) & ->)%elem_of_persist_one.
      apply (filter_shrinks _ _ _ s); [set_solver| |done|set_solver].
      apply elem_of_list_bind. by exists (address s, stores).
    - intros X _. apply Nat.lt_succ_r. induction (_ ≫= snd) as [|s l]; [done|].
      rewrite filter_cons. case_decide; simpl; lia.
  Qed.

  Lemma prepared_sound m t a m' :
    m' ∈ prepared B m t a →
    ∃ X, m' = m ◂ X ∧ settles m (persisted m) X ∧ enabled B (m ◂ X) (Act t a).
  Proof.
    intros (X & -> & [? HX]%thinned_sound%elem_of_list_filter)%elem_of_list_fmap.
    exists X. split_and!; [done| |done].
    destruct a as [| | |[]]; try (apply elem_of_list_singleton in HX as ->; apply rtc_refl).
    by apply elem_of_settlings.
  Qed.

  (** Thinning keeps a set below any that enables the action, and the rest can persist later. *)
  Lemma prepared_complete m t a Y :
    settles m (persisted m) Y → enabled B (m ◂ Y) (Act t a) →
    ∃ X, m ◂ X ∈ prepared B m t a ∧ settles m X Y.
  Proof.
    intros HY Henabled. pose proof (settles_subseteq _ _ _ HY).
    assert (∃ X, m ◂ X ∈ prepared B m t a ∧ X ⊆ Y) as (X & HX & ?).
    { unfold prepared. set (sets := filter _ _).
      assert (∃ Z, Z ∈ sets ∧ Z ⊆ Y) as (Z & (X & ? & ?)%thinned_complete & ?).
      { unfold sets. setoid_rewrite elem_of_list_filter.
        destruct a as [| | |[]]; try (exists (persisted m); split_and!; [exact Henabled|left|done]).
        exists Y. by rewrite elem_of_settlings. }
      exists X. split; [by apply elem_of_list_fmap_1|by etrans]. }
    exists X. split; [done|]. apply prepared_sound in HX as (? & [= <-] & ?%settles_subseteq & _).
    by eapply settles_between.
  Qed.
End settling.
