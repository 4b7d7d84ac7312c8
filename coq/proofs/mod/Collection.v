(** Reference counts stay exact, so the uncounted blocks are just the unreachable ones.

    A node's [surplus] is its count less the links to it from counted nodes. [adjust] changes the
    surplus of one node and of no other, however far it spreads. When every surplus is the number
    of roots that name the node, the counted nodes are the reachable ones, as there is no cycle. *)
From Perdure Require Export Reading.

#[local] Open Scope Z_scope.
Implicit Types (h : heap) (a b x : node_id) (counts : node_id → Z) (roots : list node_id).

Fixpoint occurrences x (l : list node_id) : Z :=
  match l with [] => 0 | a :: l => (if decide (x = a) then 1 else 0) + occurrences x l end.

Lemma occurrences_spec x l : 0 ≤ occurrences x l ∧ (0 < occurrences x l ↔ x ∈ l).
Proof.
  induction l as [|a l [Hnonneg IH]]; simpl; [rewrite elem_of_nil; lia|].
  rewrite elem_of_cons, <-IH. case_decide; lia.
Qed.

(** The links to [x] from those of [blocks] that are counted. *)
Fixpoint links_to h counts x (blocks : list node_id) : Z :=
  match blocks with
  | [] => 0
  | b :: blocks =>
      (if decide (0 < counts b) then occurrences x (links_of h b) else 0) +
      links_to h counts x blocks
  end.

Lemma links_to_spec h counts x blocks :
  0 ≤ links_to h counts x blocks ∧
  (0 < links_to h counts x blocks ↔ Exists (λ b, 0 < counts b ∧ x ∈ links_of h b) blocks).
Proof.
  induction blocks as [|b blocks [Hnonneg IH]]; simpl; [rewrite Exists_nil; lia|].
  destruct (occurrences_spec x (links_of h b)) as [Hnonneg_here Hin].
  rewrite Exists_cons, <-IH, <-Hin. case_decide; lia.
Qed.

Lemma links_to_ext h h' counts x blocks :
  (∀ b, 0 < counts b → h' !! b = h !! b) → links_to h' counts x blocks = links_to h counts x blocks.
Proof.
  intros Hsame. induction blocks as [|b blocks IH]; simpl; [done|]. rewrite IH. unfold links_of.
  case_decide; by rewrite ?Hsame.
Qed.

(** A node's links start or stop counting only when its own count leaves or reaches 0. *)
Lemma links_to_changed h counts change a x blocks :
  change = 1 ∨ change = -1 →
  links_to h (changed_by change a counts) x blocks = links_to h counts x blocks +
    if decide (0 < counts a ↔ 0 < counts a + change) then 0
    else occurrences a blocks * (change * occurrences x (links_of h a)).
Proof.
  intros Hchange. induction blocks as [|b blocks IH]; simpl; [by case_decide|].
  rewrite IH. clear IH. unfold changed_by.
  destruct (decide (b = a)) as [->|]; repeat case_decide; try congruence.
  all: destruct Hchange as [-> | ->]; lia.
Qed.

Lemma occurrences_once a l : NoDup l → a ∈ l → occurrences a l = 1.
Proof.
  induction 1 as [|b l Hb _ IH]; [by intros ?%elem_of_nil|].
  simpl. rewrite elem_of_cons. case_decide; [subst|intros [|?%IH]; lia].
  destruct (occurrences_spec b l) as [Hnonneg Hin]. rewrite <-Hin in Hb. lia.
Qed.

Section collection.
  Context (L : layout).

  (** The references to [x] that come from outside the heap. *)
  Definition surplus h counts x : Z := counts x - links_to h counts x (pool L).

  Definition balanced h roots counts : Prop :=
    ∀ x, x ≠ null → surplus h counts x = occurrences x roots.

  (** [h] is the version [ts] and nothing more, and [counts] is exact for it. *)
  Record collected h roots (ts : list tree) counts : Prop := {
    collected_version : Forall2 (denotes h) roots ts;
    collected_reached a : is_Some (h !! a) → reaches (links_of h) roots a;
    collected_balanced : balanced h roots counts;
    collected_counted a : 0 < counts a ↔ is_Some (h !! a);
  }.

  Lemma collected_nothing : collected ∅ [] [] (λ _, 0).
  Proof.
    split.
    - done.
    - by intros a []%lookup_empty_is_Some.
    - intros x _. unfold surplus. induction (pool L); simpl in *; lia.
    - intros a. by split; [|intros []%lookup_empty_is_Some].
  Qed.

  Lemma elem_of_uncounted h roots ts counts a :
    collected h roots ts counts → a ∈ uncounted L counts ↔ a ∈ pool L ∧ h !! a = None.
  Proof.
    intros Hh. unfold uncounted. rewrite elem_of_list_filter, eq_None_not_Some.
    rewrite <-(collected_counted _ _ _ _ Hh), Z.le_ngt. tauto.
  Qed.

  (** On the way from the roots, the links in memory are those of [h]. *)
  Lemma collected_is_garbage mem h roots ts counts a :
    laid_out L mem h → roots_in L mem = roots → collected h roots ts counts →
    a ∈ pool L ∧ h !! a = None ↔ is_garbage L mem a.
  Proof.
    intros Hmem Hroots [Hts Hreached _ _].
    assert (∀ b, reaches (links_of h) roots b → b ≠ null → links_in L mem b = links_of h b)
      as Hsame_links.
    { intros b Hb Hnonnull. destruct (reaches_node _ _ _ _ Hts Hb Hnonnull) as [n Hn].
      unfold links_of, links_in. rewrite Hn. apply Hmem, array_in_app in Hn as [[-> Hlinks] _].
      rewrite Nat2Z.id. by apply array_in_seq. }
    unfold is_garbage. rewrite Hroots, (reaches_ext _ _ _ Hsame_links), eq_None_not_Some.
    split; intros [Hpool Hnot]; (split; [done|]).
    - intros Hreaches. eapply Hnot, reaches_node; [done..|].
      intros ->. by apply (null_not_in_pool L).
    - auto.
  Qed.

  Context h (Hfits : fits L h).

  (** No cycle keeps itself alive. *)
  Definition grounded counts : Prop := ∀ a, 0 < counts a → a ≠ null ∧ shallow h (block_count L) a.

  (** A root has a surplus, and any other reachable node has a counted parent. *)
  Lemma reached_is_counted roots ts counts a :
    Forall2 (denotes h) roots ts → balanced h roots counts →
    reaches (links_of h) roots a → a ≠ null → 0 < counts a.
  Proof using Hfits.
    intros Hts Hbalanced.
    induction 1 as [a Hin|b a Hb IH Hnonnull Hlink]; intros Ha%Hbalanced; unfold surplus in Ha.
    all: destruct (occurrences_spec a roots) as [Hroots_nonneg Hroot].
    all: destruct (links_to_spec h counts a (pool L)) as [Hlinks_nonneg Hlinked].
    - apply Hroot in Hin. lia.
    - enough (0 < links_to h counts a (pool L)) by lia.
      apply Hlinked, Exists_exists. exists b.
      destruct (reaches_node _ _ _ _ Hts Hb) as [n [Hpool _]%Hfits]; auto.
  Qed.

  (** Going from parent to counted parent gains depth, so it must end at a root. *)
  Lemma counted_is_reached roots counts a :
    balanced h roots counts → grounded counts → 0 < counts a → reaches (links_of h) roots a.
  Proof.
    intros Hbalanced Hgrounded.
    (* [b] has more than [depth] levels, which leaves room for at most [above] over it. *)
    assert (∀ above depth b, (depth + above)%nat = block_count L →
      0 < counts b → ¬ shallow h depth b → reaches (links_of h) roots b) as Hclimb.
    { induction above as [|above IH]; intros depth b Hsum Hb Hdeep;
        destruct (Hgrounded b Hb) as [Hsurplus%Hbalanced Hshallow].
      { rewrite Nat.add_0_r in Hsum. by subst. }
      destruct (decide (0 < occurrences b roots)) as [Hroot%occurrences_spec|Hno_root].
      { by apply reaches_root. }
      assert (0 < links_to h counts b (pool L)) as Hlinked by (unfold surplus in Hsurplus; lia).
      apply links_to_spec, Exists_exists in Hlinked as (parent & _ & Hparent & Hlink).
      destruct (Hgrounded _ Hparent) as [Hnonnull _]. apply (reaches_link _ _ parent); [|done..].
      apply (IH (S depth)); [lia|done|].
      intros Hparent_shallow. by eapply Hdeep, (shallow_links _ _ parent). }
    intros Ha. apply (Hclimb (block_count L) 0%nat); [done..|].
    destruct (Hgrounded a Ha) as [Hnonnull _]. by intros [].
  Qed.

  (** The live heap is the counted part of [h]. It has all that the roots reach, so nothing that
      was true of the version changes when the rest is dropped. *)
  Lemma balanced_collected roots ts counts :
    Forall2 (denotes h) roots ts → balanced h roots counts → grounded counts →
    ∃ live, live ⊆ h ∧ collected live roots ts counts.
  Proof using Hfits.
    intros Hts Hbalanced Hgrounded.
    assert (∃ live : heap, ∀ a n, live !! a = Some n ↔ h !! a = Some n ∧ 0 < counts a)
      as [live Hlive].
    { exists (map_imap (λ a n, if decide (0 < counts a) then Some n else None) h). intros a n.
      rewrite map_lookup_imap. destruct (h !! a); simpl; [case_decide|]; naive_solver. }
    exists live. split; [apply map_subseteq_spec; by intros a n []%Hlive|].
    pose proof (λ a, counted_is_reached roots counts a Hbalanced Hgrounded) as Hreached.
    assert (∀ a, reaches (links_of h) roots a → live !! a = h !! a) as Hkept.
    { intros a Ha. apply option_eq. intros n. rewrite Hlive. split; [tauto|].
      eauto using reached_is_counted, fits_not_null. }
    split.
    - (* The version is there. *)
      by eapply denote_local.
    - (* Nothing else is. *)
      intros a [n [_ Hcounted]%Hlive]. apply (reaches_ext (links_of h)); [|by auto].
      intros b Hb _. unfold links_of. by rewrite Hkept.
    - (* The dropped nodes' links did not count. *)
      intros x Hx. unfold surplus. rewrite (links_to_ext h) by auto. by apply Hbalanced.
    - (* Every counted block has a node. *)
      intros a. split; [|by intros [n [_ Hcounted]%Hlive]]. intros Ha. rewrite Hkept by auto.
      eapply reaches_node; [by eauto..|by apply Hgrounded].
  Qed.

  Context {note : Type} (φ : contents → Prop) (Hh : ∀ mem, φ mem → laid_out L mem h).
  Notation inspects := (inspects (note := note) φ).

  (** Each mention in [blocks] has moved that node's surplus by [change]. *)
  Definition adjusted (change : Z) (blocks : list node_id) counts counts' : Prop :=
    grounded counts' ∧
    ∀ x, x ≠ null → surplus h counts' x = surplus h counts x + change * occurrences x blocks.

  Lemma inspects_fold_adjust change fuel blocks counts :
    (∀ a counts, a ∈ blocks → grounded counts →
       inspects (adjust L change fuel counts a) (adjusted change [a] counts)) →
    grounded counts →
    inspects (fold_over (adjust L change fuel) counts blocks) (adjusted change blocks counts).
  Proof.
    revert counts. induction blocks as [|a blocks IH]; intros counts Heach Hgrounded.
    { split; [done|simpl; lia]. }
    eapply inspects_seq; [apply Heach; [left|done]|]. intros counts1 [Hgrounded1 Hfirst].
    eapply inspects_mono.
    { apply IH; [|done]. intros b counts' Hb. apply Heach. by right. }
    intros counts2 [Hgrounded2 Hothers]. split; [done|].
    intros x Hx. rewrite Hothers, Hfirst by done. simpl. lia.
  Qed.

  (** When a node's links start or stop counting, its children's surplus moves the opposite way.
      The recursive calls put that right. *)
  Lemma inspects_adjust change fuel a counts :
    change = 1 ∨ change = -1 → (fuel ≤ block_count L)%nat → shallow h fuel a → grounded counts →
    inspects (adjust L change fuel counts a) (adjusted change [a] counts).
  Proof using Hfits Hh.
    intros Hchange.
    assert (∀ counts, grounded counts → adjusted change [null] counts counts) as Hnull.
    { split; [done|]. intros x Hx. simpl. rewrite decide_False by done. lia. }
    revert a counts. induction fuel as [|fuel IH]; intros a counts Hfuel Hshallow Hgrounded.
    { destruct Hshallow as [->|[]]. by apply Hnull. }
    cbn [adjust]. destruct (decide (a = null)) as [->|Hnonnull]; [by apply Hnull|].
    pose proof Hshallow as [|(node & Hnode & _)]; [done|].
    assert (links_of h a = links node) as Hlinks by (unfold links_of; by rewrite Hnode).
    assert (grounded (changed_by change a counts)) as Hstill_grounded.
    { intros b. unfold changed_by. case_decide; subst; eauto using shallow_mono. }
    pose proof (λ x, links_to_changed h counts change a x (pool L) Hchange) as Hlinks_to.
    rewrite occurrences_once, Hlinks in Hlinks_to by (apply pool_distinct || by eapply Hfits).
    destruct (decide (0 < counts a ↔ _)) as [Hstays|Hcrosses].
    - (* The node stays counted, or uncounted. *)
      split; [done|]. intros x _.
      unfold surplus. rewrite Hlinks_to. unfold changed_by. simpl. case_decide; lia.
    - (* It has gained its first reference, or lost its last. *)
      eapply inspects_bind; [by eapply inspects_load_node|].
      eapply inspects_mono; [apply inspects_fold_adjust; [|done]|].
      + intros b counts' Hb. rewrite <-Hlinks in Hb. apply IH; [lia|by eapply shallow_links].
      + intros counts' [Hgrounded' Hchildren]. split; [done|].
        intros x Hx. rewrite Hchildren by done.
        unfold surplus. rewrite Hlinks_to. unfold changed_by. simpl. case_decide; lia.
  Qed.

  Lemma inspects_adjust_roots change roots ts counts :
    change = 1 ∨ change = -1 → Forall2 (denotes h) roots ts → grounded counts →
    inspects (fold_over (adjust L change (block_count L)) counts roots)
      (adjusted change roots counts).
  Proof using Hfits Hh.
    intros Hchange Hts. apply inspects_fold_adjust.
    intros a counts' [t Ht]%(Forall2_elem_of_l _ _ _ _ Hts).
    apply inspects_adjust; eauto using fits_shallow.
  Qed.

  (** The surplus was the old roots. Holding the new and dropping the old leaves just the new. *)
  Theorem inspects_recount before old old_ts new ts counts :
    before ⊆ h → collected before old old_ts counts → Forall2 (denotes h) new ts →
    inspects (recount L counts old new)
      (λ counts', ∃ live, live ⊆ h ∧ collected live new ts counts').
  Proof using Hfits Hh.
    intros Hsub [Hold Hreached Hbalanced Hcounted] Hnew.
    assert (grounded counts) as Hgrounded.
    { intros a Ha%Hcounted. split; [by eapply fits_not_null, Ha; eapply fits_mono|].
      destruct (reaches_denotes _ _ _ a Hold) as [t Ht]; eauto using fits_shallow, denotes_mono. }
    assert (∀ x, surplus h counts x = surplus before counts x) as Hsame_surplus.
    { intros x. unfold surplus. f_equal. apply links_to_ext.
      intros b [n Hn]%Hcounted. rewrite Hn. by eapply lookup_weaken. }

    eapply inspects_seq.
    { eapply inspects_adjust_roots; [by left|done..]. }
    intros held [Hheld_grounded Hheld]. eapply inspects_mono.
    { eapply inspects_adjust_roots; [by right|by eapply denote_mono|done]. }
    intros dropped [Hdropped_grounded Hdropped]. apply balanced_collected; [done| |done].
    intros x Hx. rewrite Hdropped, Hheld, Hsame_surplus, (Hbalanced x) by done. lia.
  Qed.
End collection.
