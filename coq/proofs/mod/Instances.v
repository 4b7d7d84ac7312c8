(** The datastructures of Datatypes.v meet MOD's premise. *)
From Perdure Require Export Datatypes.
From Perdure Require Import Denotation.

(** A push makes one node over the old top. A pop only follows a link. *)
Theorem stack_functional : functional_datatype stack.
Proof.
  split; [done|]. intros [v|] vs h a Ha; cbn [shadow_of result_of stack].
  - apply builds_new. by repeat constructor.
  - destruct vs as [|v vs].
    + apply denotes_Null in Ha as ->. constructor.
    + apply denotes_Tree in Ha as (Hnonnull & ls & Hnode & Hls).
      apply Forall2_cons_inv_r in Hls as (below & others & Hbelow & _ & ->).
      rewrite decide_False by done. by eexists.
Qed.

(** The copy follows [bst_insert] step for step. The subtree on the other side is shared, and
    denotes what it did, since the heap only grows. *)
Lemma copy_path_inserts depth k t h a :
  denotes h a (bst_tree t) →
  builds h (copy_path depth k a) (λ h' a', denotes h' a' (bst_tree (bst_insert k t))).
Proof.
  revert depth h a. induction t as [|l IHl key r IHr]; intros depth h a Ha.
  { apply denotes_Null in Ha as ->. destruct depth; apply builds_new; repeat constructor. }
  destruct (denotes_Tree _ _ _ _ Ha) as (Hnonnull & ls & Hnode & Hls).
  apply Forall2_cons_inv_r in Hls as (al & others & Hleft & Hls & ->).
  apply Forall2_cons_inv_r in Hls as (ar & none & Hright & ->%Forall2_nil_inv_r & ->).
  destruct depth as [|depth]; cbn [copy_path bst_insert]; rewrite decide_False by done.
  { (* Too deep: it gives up. *) by eexists. }
  eexists. split; [done|]. cbv beta iota. destruct (Z.compare k key).
  - (* The key is there already. *)
    done.
  - eapply builds_bind; [by apply IHl|]. intros h' al' Hgrown Hleft'.
    apply builds_new. eauto using denotes_mono.
  - eapply builds_bind; [by apply IHr|]. intros h' ar' Hgrown Hright'.
    apply builds_new. eauto using denotes_mono.
Qed.

Theorem search_tree_functional depth : functional_datatype (search_tree depth).
Proof. split; [done|]. apply copy_path_inserts. Qed.

Section several.
  Context (D : datatype) (HD : functional_datatype D).
  #[local] Set Default Proof Using "HD".

  (** Each edit replaces one top, and the others go on denoting their values. *)
  Lemma edit_blocks_builds edits vs h tops count :
    length tops = count → Forall2 (denotes h) tops (tree_of D <$> vs) →
    builds h (edit_blocks D edits tops) (λ h' tops',
      length tops' = count ∧ Forall2 (denotes h') tops' (tree_of D <$> edit_values D edits vs)).
  Proof.
    assert (∀ i (a : node_id) tops, length (<[i := a]> tops) = length tops) as Hlength.
    { intros i a l. revert i. induction l; intros []; simpl; auto. }
    revert vs h tops.
    induction edits as [|[i m|i source] edits IH]; intros vs h tops Hcount Hvs; simpl; [done|..].
    all: pose proof (proj1 (Forall2_fmap_r _ _ _ _) Hvs) as Heach.
    - (* Call. *)
      destruct (tops !! i) as [a|] eqn:Ha; [|done].
      destruct (Forall2_lookup_l _ _ _ _ _ Heach Ha) as (v & -> & Hv). simpl.
      eapply builds_bind; [by apply HD|]. intros h' a' Hgrown Hresult.
      apply IH; [by rewrite Hlength|].
      rewrite list_fmap_insert. apply Forall2_insert; [by eapply denote_mono|done].
    - (* Assign. *)
      destruct (tops !! source) as [a|] eqn:Ha; [|done].
      destruct (Forall2_lookup_l _ _ _ _ _ Heach Ha) as (v & -> & Hv). simpl.
      apply IH; [by rewrite Hlength|]. rewrite list_fmap_insert. by apply Forall2_insert.
  Qed.

  Theorem one_at_each_root_functional : functional (one_at_each_root D).
  Proof. intros edits vs h roots. by apply edit_blocks_builds. Qed.

  Lemma shape_of_empties count :
    tree_of D <$> replicate count (empty_value D) = replicate count Null.
  Proof. by rewrite fmap_replicate, (empty_is_null D HD). Qed.

  (** The parent's links are a list of tops, and are edited as the roots would be. *)
  Theorem siblings_functional count : functional_datatype (siblings D count).
  Proof.
    split; [done|]. intros edits family h parent Hparent.
    cbn [shadow_of result_of tree_of siblings from_option] in *. set (vs := default _ family).
    apply (builds_bind _ _ _ (λ h' tops, Forall2 (denotes h') tops (tree_of D <$> vs))).
    - (* Find the tops: the parent's links, or nulls if there is no parent yet. *)
      destruct family as [members|]; simpl in *.
      + apply denotes_Tree in Hparent as (Hnonnull & ls & Hnode & Hls).
        rewrite decide_False by done. by eexists.
      + apply denotes_Null in Hparent as ->. simpl.
        unfold vs. rewrite shape_of_empties. apply denote_nulls.
    - (* Edit them, and make the new parent. *)
      intros h1 tops _ Htops. eapply builds_bind; [by apply edit_blocks_builds|].
      intros h2 tops' _ [_ Htops']. by apply builds_new.
  Qed.
End several.
