(** The buddy allocator is lawful. *)
From Perdure Require Export Buddy.
#[local] Open Scope N_scope.

Lemma block_S order : block_size (S order) = 2 * block_size order.
Proof. done. Qed.

Lemma block_pos order : 0 < block_size order.
Proof. induction order; [done|rewrite block_S; lia]. Qed.

#[global] Arguments block_size : simpl never.

Lemma free_at_Whole order free f : free_at order (Whole free) f = free.
Proof. by destruct order. Qed.

Lemma free_at_halves o b f : free_at (S o) b f = free_at (S o) (Halves (halves b).1 (halves b).2) f.
Proof. destruct b; [|done]. simpl. rewrite !free_at_Whole. by case_decide. Qed.

Lemma free_at_coalesce o lower upper f :
  free_at (S o) (coalesce lower upper) f = free_at (S o) (Halves lower upper) f.
Proof. destruct lower as [[]|], upper as [[]|]; try done; apply (free_at_halves _ (Whole _)). Qed.

Lemma free_at_mark order b f free g :
  f < block_size order → g < block_size order →
  free_at order (mark order b f free) g = if decide (g = f) then free else free_at order b g.
Proof.
  revert b f g. induction order as [|o IH]; intros b f g.
  - change (block_size 0) with 1. intros. by rewrite decide_True by lia.
  - rewrite block_S, (free_at_halves o b). intros Hf Hg. cbn [mark].
    destruct (decide (f < block_size o)); rewrite free_at_coalesce; simpl;
      destruct (decide (g < block_size o)); rewrite ?IH by lia; repeat case_decide; done || lia.
Qed.

(** The block that is found is wholly free, and at least as large as the request. *)
Lemma best_fit_free order b count found first f :
  best_fit order b count = Some (found, first) → first ≤ f < first + count → buddy_free order b f.
Proof.
  unfold buddy_free. revert b found first f.
  induction order as [|o IH]; intros [[]|lower upper] found first f; simpl; try done.
  1,2: case_decide; [intros [= <- <-]; split; [lia|done]|done].
  intros Hfit Hf. rewrite block_S.
  assert ((∃ o1, best_fit o lower count = Some (o1, first)) ∨
          ∃ o2 f2, best_fit o upper count = Some (o2, f2) ∧ first = block_size o + f2)
    as [[o1 Hlower]|(o2 & f2 & Hupper & ->)] by (repeat case_match; naive_solver).
  - (* It is in the lower half. *)
    destruct (IH _ _ _ f Hlower Hf) as [Hbound Hfree].
    rewrite decide_True by done. split; [lia|done].
  - (* It is in the upper half. *)
    destruct (IH _ _ _ (f - block_size o) Hupper) as [Hbound Hfree]; [lia|].
    rewrite decide_False by lia. split; [lia|done].
Qed.

Lemma buddy_free_opening order f : buddy_free order (Whole true) f ↔ f < block_size order.
Proof. unfold buddy_free. rewrite free_at_Whole. tauto. Qed.

Lemma buddy_free_offer order b count first f :
  buddy_offer order b count = Some first → first ≤ f < first + count → buddy_free order b f.
Proof. intros ([found ?] & Hfit & ->)%fmap_Some. by eapply best_fit_free. Qed.

Lemma buddy_free_take order b f g :
  f < block_size order → buddy_free order (mark order b f false) g ↔ buddy_free order b g ∧ g ≠ f.
Proof.
  intros. unfold buddy_free. destruct (decide (g < block_size order)); [|tauto].
  rewrite free_at_mark by done. case_decide; naive_solver.
Qed.

Lemma buddy_free_give order b f g :
  f < block_size order → buddy_free order (mark order b f true) g ↔ buddy_free order b g ∨ g = f.
Proof.
  intros. unfold buddy_free. destruct (decide (g < block_size order)); [|naive_solver].
  rewrite free_at_mark by done. case_decide; naive_solver.
Qed.

Theorem lawful_buddy order : lawful (buddy_policy order).
Proof.
  split; simpl.
  - apply buddy_free_opening.
  - intros b _. apply buddy_free_offer.
  - intros b _. apply buddy_free_take.
  - apply buddy_free_give.
  - done.
Qed.
