(** Every step of the enumerator brings the end nearer, so its bounds are never met. *)
From Perdure Require Export Futures.

Lemma sum_list_with_lt {A} (f g : A → nat) l a :
  (∀ b, g b ≤ f b) → a ∈ l → g a < f a → sum_list_with g l < sum_list_with f l.
Proof.
  intros Hle Ha ?. assert (∀ k, sum_list_with g k ≤ sum_list_with f k) as Hsum.
  { induction k as [|b k]; simpl; [|specialize (Hle b)]; lia. }
  induction Ha as [a l|a b l _ IH]; simpl; [specialize (Hsum l)|specialize (Hle b)]; intuition lia.
Qed.

Lemma sum_imap_insert_lt {A} (f g : nat → A → nat) l i a a' :
  l !! i = Some a → (∀ j b, j ≠ i → g j b = f j b) → g i a' < f i a →
  sum_list (imap g (<[i := a']> l)) < sum_list (imap f l).
Proof.
  revert f g i. induction l as [|b l IH]; intros f g [|i] Hi Hothers ?; simplify_eq/=.
  - rewrite (imap_ext (g ∘ S) (f ∘ S)); [lia|]. intros. by apply Hothers.
  - rewrite Hothers by done. apply Nat.add_lt_mono_l, IH; [done| |done]. intros. apply Hothers. lia.
Qed.

Section progress.
  Context (P : program).

  Definition continues (mv : move) (c' : cpu) : Prop :=
    match mv with
    | Stops _ => False
    | Computes c | Stores _ _ c | Fences _ c => c' = c
    | Loads _ c | Updates _ _ c | Looks _ _ c => ∃ v, c' = c v
    end.

  Lemma asks_continues mv a c' : asks mv a c' → continues mv c'.
  Proof. destruct 1; simpl; eauto. Qed.

  Lemma moves_left_onward code c i c' :
    code !! pc c = Some i → pc c < pc c' → jumps c' = jumps c →
    moves_left P code c' < moves_left P code c.
  Proof. intros ?%lookup_lt_Some ? Hjumps. unfold moves_left, jumps_left, jumps_to. rewrite Hjumps. lia. Qed.

  Lemma moves_left_back code c e target :
    code !! pc c = Some (IBranch e target) → jumps_to c target < unroll P →
    moves_left P code (Cpu target (registers c) (target :: jumps c)) < moves_left P code c.
  Proof.
    intros Hi%elem_of_list_lookup_2 Hbelow. set (c' := Cpu _ _ _). unfold moves_left.
    cut (jumps_left P code c' < jumps_left P code c); [nia|].
    apply (sum_list_with_lt _ _ _ (IBranch e target)); [intros []|done|]; try done;
      unfold jumps_to in *; simpl; rewrite filter_cons; case_decide; simpl; done || lia.
  Qed.

  Lemma moves_left_decreases code c c' :
    continues (next_move P code c) c' → moves_left P code c' < moves_left P code c.
  Proof.
    unfold next_move, locate, jump. destruct (code !! pc c) as [i|] eqn:Hi; [|done].
    repeat case_match; cbn [continues]; (intros ->) || (intros [? ->]) || (intros []).
    all: first [eapply moves_left_back; eassumption|eapply moves_left_onward; simpl; eauto].
  Qed.

  Lemma observe_spec sees fuel c e :
    moves_left P (observer P) c ≤ fuel → observe P sees fuel c = Some e ↔ observes P sees c e.
  Proof.
    intros Hfuel. split.
    - clear Hfuel. revert c. induction fuel as [|fuel IH]; intros c; simpl;
        destruct (next_move _ _ _) eqn:?; intros; simplify_eq; eauto using observes.
    - intros Hobserves. revert fuel Hfuel.
      induction Hobserves as [c e Hc|c c' e Hc _ IH|c s x c' e Hc _ IH]; intros fuel Hfuel.
      + destruct fuel; simpl; by rewrite Hc.
      + assert (moves_left P (observer P) c' < moves_left P (observer P) c).
        { apply moves_left_decreases. by rewrite Hc. }
        destruct fuel; [lia|]. simpl. rewrite Hc. apply IH. lia.
      + assert (moves_left P (observer P) (c' (sees s x)) < moves_left P (observer P) c).
        { apply moves_left_decreases. rewrite Hc. by eexists. }
        destruct fuel; [lia|]. simpl. rewrite Hc. apply IH. lia.
  Qed.

  Lemma steps_left_act cs m t c a c' :
    cs !! t = Some c → asks (next_move P (codes P !!! t) c) a c' →
    steps_left P (act P (cs, m) t a c') < steps_left P (cs, m).
  Proof.
    intros Hc ?%asks_continues%moves_left_decreases. unfold steps_left, act. cbn [fst snd].
    eapply sum_imap_insert_lt; [done| |].
    - intros u ??. destruct a; by rewrite ?core_of_act_ne.
    - destruct a as [[]|]; simpl; rewrite ?core_of_make_visible, ?core_of_set_core, ?decide_True by done;
        simpl; lia.
  Qed.

  Lemma steps_left_drain cs m t s :
    t < length cs → enabled (boot_of P) m (Drain t s) →
    steps_left P (cs, next (boot_of P) m (Drain t s)) < steps_left P (cs, m).
  Proof.
    intros [c Hc]%lookup_lt_is_Some [rest Hrest]%last_Some. unfold steps_left. cbn [fst snd].
    rewrite <-(list_insert_id cs t c Hc) at 1. eapply sum_imap_insert_lt; [done| |].
    - intros u ??. by rewrite core_of_drain_ne.
    - apply Nat.add_lt_mono_l. simpl. rewrite core_of_make_visible, core_of_set_core, decide_True by done.
      simpl. rewrite Hrest, removelast_last. clear. induction rest; simpl; lia.
  Qed.
End progress.
