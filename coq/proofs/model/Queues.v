(** The machine's lists of stores, described by the events in them. *)
From stdpp Require Import sorting.
From Perdure Require Export Machine Schedule.

Section queues.
  Context {G : execution}.
  Implicit Types X : event → Prop.

  Record describes (s : store) : Prop := {
    describes_address : address s = location (name s);
    describes_value : value s = value_written (name s);
    describes_after a : a ∈ after s ↔ PM a ∧ ehb a (name s);
  }.

  (** [l] has the stores of [X], the [r]-greatest first. *)
  Record lists (r : relation event) (X : event → Prop) (l : list store) : Prop := {
    lists_sorted : StronglySorted (λ s s', r (name s') (name s)) l;
    lists_sound s : s ∈ l → describes s ∧ X (name s);
    lists_complete e : X e → ∃ s, s ∈ l ∧ name s = e;
  }.

  Lemma lists_nil r X : lists r X [] ↔ ∀ e, ¬ X e.
  Proof.
    split; [intros [_ _ Hall] e ?%Hall; set_solver|].
    intros. split; [constructor|set_solver|naive_solver].
  Qed.

  Lemma lists_app (r r1 r2 : relation event) X X1 X2 l1 l2 :
    lists r1 X1 l1 → lists r2 X2 l2 → (∀ e, X e ↔ X1 e ∨ X2 e) →
    (∀ a b, X1 a ∧ X1 b ∧ r1 a b ∨ X2 a ∧ X2 b ∧ r2 a b ∨ X2 a ∧ X1 b → r a b) →
    lists r X (l1 ++ l2).
  Proof.
    intros [Hs1 Hin1 Hall1] [Hs2 Hin2 Hall2] HX Hr. split.
    - clear Hall1 Hall2 HX. induction Hs1 as [|s l1 _ IH Hs]; simpl.
      + induction Hs2 as [|s l2 _ IH Hs]; constructor; [set_solver|].
        rewrite Forall_forall in *. intros s' ?. apply Hr. right. left. set_solver.
      + constructor; [apply IH; set_solver|].
        rewrite Forall_forall in *. intros s' [?|?]%elem_of_app; apply Hr.
        * left. split_and!; [apply Hin1; by constructor..|auto].
        * right. right. split; [by apply Hin2|apply Hin1; constructor].
    - intros s. rewrite HX. intros [?%Hin1|?%Hin2]%elem_of_app; tauto.
    - intros e [(s & ? & ?)%Hall1|(s & ? & ?)%Hall2]%HX; exists s; rewrite elem_of_app; auto.
  Qed.

  Lemma lists_mono (r r' : relation event) X X' l :
    lists r X l → (∀ e, X' e ↔ X e) → (∀ a b, r a b → r' a b) → lists r' X' l.
  Proof.
    intros Hl ??. apply (lists_app _ r r _ (λ _, False) X []); [|naive_solver..].
    apply lists_nil. auto.
  Qed.

  Lemma lists_cons (r r' : relation event) X X' s l :
    lists r X l → describes s → (∀ e, X' e ↔ e = name s ∨ X e) →
    (∀ a b, r a b ∨ X a ∧ b = name s → r' a b) → lists r' X' (s :: l).
  Proof.
    intros. apply (lists_app _ (λ _ _, False) r _ (.= name s) X [s]); [|naive_solver..].
    split; [repeat constructor|set_solver..].
  Qed.

  Lemma lists_filter r X X' (P : store → Prop) `{∀ s, Decision (P s)} l :
    lists r X l → (∀ e, X' e → X e) → (∀ s, describes s → X (name s) → P s ↔ X' (name s)) →
    lists r X' (filter P l).
  Proof.
    intros [Hsorted Hin Hall] Hsub HP. split.
    - clear Hin Hall. induction Hsorted as [|s l _ IH Hs]; [constructor|].
      rewrite filter_cons. case_decide; [constructor|]; [done| |done].
      rewrite Forall_forall in *. intros ? []%elem_of_list_filter. auto.
    - intros s [? []%Hin]%elem_of_list_filter. by rewrite <-HP.
    - intros e ?. destruct (Hall e) as (s & Hs & <-); [auto|]. exists s.
      rewrite elem_of_list_filter, HP; [done|by apply Hin..].
  Qed.

  Lemma lists_head r X l :
    lists r X l → greatest r X (name <$> head l) ∧ ∀ s, head l = Some s → describes s.
  Proof.
    destruct l as [|s l]; [by rewrite lists_nil|].
    intros [[_ Hs]%StronglySorted_inv Hin Hall]. rewrite Forall_forall in Hs.
    destruct (Hin s) as [??]; [left|]. split; [|by intros ? [= <-]]. split; [done|].
    intros c (s' & [->|?]%elem_of_cons & <-)%Hall; auto.
  Qed.

  Lemma lists_snoc r `{!StrictOrder r} X l s :
    lists r X (l ++ [s]) →
    describes s ∧ X (name s) ∧ (∀ e, X e → ¬ r e (name s)) ∧ lists r (λ e, X e ∧ e ≠ name s) l.
  Proof.
    intros [Hsorted Hin Hall]. destruct (Hin s) as [??]; [set_solver|].
    assert (∀ s', s' ∈ l → r (name s) (name s')) as Hleast.
    { intros s' ?. apply (elem_of_StronglySorted_app _ _ _ s' s Hsorted); set_solver. }
    split_and!; [done..| |split].
    - intros e (s' & [?%Hleast| ->%elem_of_list_singleton]%elem_of_app & <-)%Hall ?;
        apply (irreflexivity r (name s)); [by etrans|done].
    - by eapply StronglySorted_app_inv_l.
    - intros s' Hs'. destruct (Hin s') as [??]; [set_solver|]. split_and!; [done..|].
      intros Heq. apply Hleast in Hs'. rewrite Heq in Hs'. by apply (irreflexivity r (name s)).
    - intros e [(s' & ? & <-)%Hall ?]. exists s'. set_solver.
  Qed.

  (** The least event of [X] is at the end of the list. *)
  Lemma lists_least r `{!StrictOrder r} X l e :
    lists r X l → X e → (∀ c, X c → ¬ r c e) → ∃ s, last l = Some s ∧ name s = e ∧ describes s.
  Proof.
    intros Hl He Hleast. destruct (lists_complete _ _ _ Hl e He) as (s' & Hin & <-).
    destruct l as [|s l _] using rev_ind; [set_solver|]. exists s. rewrite last_snoc.
    destruct (lists_snoc _ _ _ _ Hl) as (? & ? & _). split_and!; [done| |done].
    apply elem_of_app in Hin as [?| ->%elem_of_list_singleton]; [|done].
    destruct (Hleast (name s)); [done|].
    apply (elem_of_StronglySorted_app _ _ _ s' s (lists_sorted _ _ _ Hl)); set_solver.
  Qed.
End queues.
