(** Splitting, compacting and editing a tree do to its meaning just what they
    should do to a flat map. *)
From Perdure Require Export Geometry.
#[local] Open Scope N_scope.

#[local] Arguments replicate : simpl never.

Lemma meaning_End h l v : meaning h (End l) v = resolve h l v.
Proof. by destruct h. Qed.

Lemma meaning_Absent h v : meaning h (End Absent) v = None.
Proof. by destruct h. Qed.

Lemma meaning_Frames h n f r v :
  covers h n v → meaning h (End (Frames f r)) v = reach (f + (v - n * span h)) r.
Proof. intros <-%covers_mod. by destruct h. Qed.

Lemma meaning_uniform h n t r v : covers h n v → uniform h n t = Some r → meaning h t v = reach v r.
Proof.
  intros Hv. destruct t as [[|f r'|fields]|]; simpl; try done.
  - intros [= <-]. apply meaning_Absent.
  - case_decide; [intros [= <-]|done]. rewrite (meaning_Frames h n) by done.
    f_equal. destruct Hv. lia.
  - destruct h; [done|]. case_decide as Hfields; [intros [= <-]|done].
    simpl. rewrite Hfields at 1. by rewrite field_replicate by apply index_lt.
Qed.

Lemma meaning_identity_entry h n r v :
  covers h n v → meaning h (identity_entry h n r) v = reach v r.
Proof.
  intros Hv. apply (meaning_uniform h n); [done|].
  destruct r, h; simpl; rewrite ?decide_True; try done; rewrite span_0; lia.
Qed.

(** The child that covers [v] is built to say of it what the entry did. *)
Theorem meaning_split_entry h n t v :
  covers (S h) n v → meaning (S h) (Table (split_entry h n t)) v = meaning (S h) t v.
Proof.
  intros Hv. pose proof (covers_child _ _ _ Hv) as Hchild. pose proof (index_lt h v) as Hindex.
  destruct t as [[|f r|fields]|children].
  - (* Absent. *)
    simpl. by rewrite child_nil, meaning_Absent.
  - (* A huge page: the child's offset in it, and the page's in the child, add up. *)
    rewrite (meaning_Frames _ n) by done. simpl.
    rewrite child_tabulate, (meaning_Frames _ _ _ _ _ Hchild), span_S by done.
    f_equal. destruct Hchild. lia.
  - (* A Permission Entry. *)
    simpl. by rewrite child_tabulate, meaning_identity_entry.
  - (* A table already. *)
    done.
Qed.

(** A table is replaced only if every child is uniform, with just the permission of its field. *)
Theorem meaning_compact h n children v :
  covers (S h) n v → meaning (S h) (compact h n children) v = meaning (S h) (Table children) v.
Proof.
  intros Hv%covers_child. pose proof (index_lt h v) as Hindex. unfold compact. cbv zeta.
  set (fields := _ <$> range 0 16). clearbody fields.
  destruct (decide (Forall _ _)) as [Hexact|]; [|done].
  rewrite Forall_forall in Hexact.
  trans (reach v (field fields (index h v))).
  - (* The new entry gives the field's permission. *)
    case_decide as Hnone; [|done]. by rewrite Hnone, field_replicate.
  - (* So did the child. *)
    symmetry. apply (meaning_uniform _ _ _ _ _ Hv), Hexact, elem_of_range. lia.
Qed.

(** By induction on the height, with the cases of [edit_tree]. *)
Lemma meaning_edit_tree e h n t v :
  covers h n v → meaning h (edit_tree e h n t) v = edited e (meaning h t) v.
Proof.
  revert n t. induction h as [|h IH]; intros n t Hv; pose proof Hv as [Hlow Hhigh];
    cbn [edit_tree]; unfold edited.
  (* At any height, the edit may miss the entry, *)
  all: destruct (decide (_ ∨ _)) as [Hmisses|Hoverlaps]; [by rewrite decide_False by lia|].
  (* or make all of it identity-mapped or unmapped. *)
  all: destruct (decide (_ ∧ _ ∧ _)) as [(Hfrom & Hto & Hwhole)|Hpartial].
  1,3: rewrite meaning_identity_entry, decide_True by (done || lia);
    destruct Hwhole as [->| ->]; [f_equal; lia|done].
  - (* Otherwise a single page gets its frame, *)
    rewrite (meaning_Frames _ n), span_0 in * by done. rewrite decide_True by lia. f_equal. lia.
  - (* and a larger entry is split, edited and compacted. *)
    rewrite meaning_compact, <-(meaning_split_entry h n t) by done. cbn [meaning].
    rewrite child_tabulate by apply index_lt. by apply IH, covers_child.
Qed.

Definition translation_of (top : list tree) (v : page) : option (frame * permission) :=
  if decide (v < page_limit) then meaning 4 (Table top) v else None.

Lemma translation_of_nil v : translation_of [] v = None.
Proof. unfold translation_of. case_decide; [|done]. cbn [meaning]. by rewrite child_nil. Qed.

Lemma translation_of_edit_space e top v :
  v < page_limit → translation_of (edit_space e top) v = edited e (translation_of top) v.
Proof.
  intros Hv. unfold edited, translation_of. rewrite !(decide_True (P := v < page_limit)) by done.
  change (meaning 4 (Table ?c) v) with (meaning 3 (child c (index 3 v)) v).
  unfold edit_space. rewrite child_tabulate by apply index_lt.
  by apply meaning_edit_tree, covers_top.
Qed.

Lemma translation_of_space_of edits v :
  v < page_limit → translation_of (space_of edits) v = flat_map_of edits v.
Proof.
  intros Hv. induction edits as [|e edits IH]; [apply translation_of_nil|].
  change (space_of (e :: edits)) with (edit_space e (space_of edits)).
  rewrite translation_of_edit_space by done. simpl. unfold edited at 1 2. by rewrite IH.
Qed.
