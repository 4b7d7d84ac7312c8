(** The three policies are lawful. Each leaves the count of free frames to buddy allocators, and
    nothing else that it keeps or is told bears on the laws. *)
From Perdure Require Export BuddyLaws Policies.
#[local] Open Scope N_scope.

Theorem lawful_user order : lawful (user_policy order).
Proof.
  split; simpl; eauto using buddy_free_opening, buddy_free_take, buddy_free_give.
  intros b k count first f. case_decide; [apply buddy_free_offer|done].
Qed.

Theorem lawful_path order : lawful (path_policy order).
Proof.
  split; simpl; eauto using buddy_free_opening, buddy_free_offer, buddy_free_take, buddy_free_give.
  by intros b [].
Qed.

Lemma mod_block_lt order f : f mod block_size order < block_size order.
Proof. apply N.mod_lt. pose proof (block_pos order). lia. Qed.

Lemma same_frame size f g : g = f ↔ g / size = f / size ∧ g mod size = f mod size.
Proof.
  split; [by intros ->|]. intros [Hdiv Hmod].
  by rewrite (N.div_mod' g size), Hdiv, Hmod, <-N.div_mod'.
Qed.

Lemma tray_offer_free order b k count t first f :
  tray_offer order b k count t = Some first → first ≤ f < first + count →
  t * block_size order ≤ f < t * block_size order + block_size order ∧
  buddy_free order (trays b t) (f - t * block_size order).
Proof.
  unfold tray_offer. destruct (_ && _); [|done]. intros (start & Hoffer & ->)%fmap_Some Hf.
  destruct (buddy_free_offer _ _ _ _ (f - t * block_size order) Hoffer) as [Hbound Hfree]; [lia|].
  split; [lia|done].
Qed.

(** A frame is a tray and a place in it: its quotient and remainder by the size of a tray. *)
Theorem lawful_trays order tray_count : lawful (tray_policy order tray_count).
Proof.
  pose proof (mod_block_lt order) as Hmod. split; simpl.
  - (* All are free at first. *)
    intros f. rewrite buddy_free_opening. naive_solver.
  - (* An offer lies within one tray, and is free there. *)
    intros b k count first f Hhead Hf. rewrite head_lookup in Hhead.
    apply elem_of_list_lookup_2, elem_of_list_omap in Hhead as (t & Ht%elem_of_seq & Hoffer).
    destruct (tray_offer_free _ _ _ _ _ _ f Hoffer Hf) as [Hwithin Hfree]. split; [nia|].
    set (inner := f - N.of_nat t * block_size order) in *.
    rewrite <-(N.div_unique f _ (N.of_nat t) inner) by lia.
    by rewrite <-(N.mod_unique f _ (N.of_nat t) inner) by lia.
  - (* Handing out a frame marks its own tray alone, *)
    intros b k f g Hf. rewrite (same_frame (block_size order) f g). unfold mark_tray.
    case_decide; rewrite ?buddy_free_take by done; tauto.
  - (* and so does taking one back. *)
    intros b f g Hf. pose proof (same_frame (block_size order) f g) as Hsame.
    assert (g = f → g < N.of_nat tray_count * block_size order) as Hbound by by intros ->.
    unfold mark_tray. case_decide; rewrite ?buddy_free_give by done; tauto.
  - done.
Qed.
