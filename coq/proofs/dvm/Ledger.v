(** The kernel's records: a private frame has one user, and the policy's free frames
    are exactly those with none. *)
From Perdure Require Export Coherence.
#[local] Open Scope N_scope.

Implicit Types (l : gmap key mapping) (k : key).

Lemma elem_of_keys l k : k ∈ keys l ↔ is_Some (l !! k).
Proof.
  unfold keys. rewrite elem_of_list_fmap. split.
  - intros ([k' m] & -> & ?%elem_of_map_to_list). by exists m.
  - intros [m ?]. exists (k, m). by rewrite elem_of_map_to_list.
Qed.

Lemma elem_of_users l f k : k ∈ users l f ↔ frame_of (l !! k) = Some f.
Proof.
  unfold users. rewrite elem_of_list_filter, elem_of_keys. destruct (l !! k); naive_solver.
Qed.

Definition unused l (f : frame) : Prop := ∀ k, frame_of (l !! k) ≠ Some f.

Lemma users_nil l f : users l f = [] ↔ unused l f.
Proof.
  split.
  - intros Hnil k Hk%elem_of_users. rewrite Hnil in Hk. by apply elem_of_nil in Hk.
  - intros Hunused. apply elem_of_nil_inv. intros k. rewrite elem_of_users. apply Hunused.
Qed.

Definition is_shared (m : option mapping) : Prop :=
  match m with Some (Mapping _ (Shared _)) => True | _ => False end.

Section ledger.
  Context {P : policy}.
  Implicit Types (os : kernel P).

  Record balanced os : Prop := {
    balanced_shared k k' f :
      frame_of (mappings os !! k) = Some f → frame_of (mappings os !! k') = Some f → k' ≠ k →
      is_shared (mappings os !! k);
    balanced_bound k f : frame_of (mappings os !! k) = Some f → f < frame_count P;
    balanced_free f : is_free P (pool os) f ↔ f < frame_count P ∧ unused (mappings os) f;
  }.

  (** A page may take a frame that others use only if all agree to share it. *)
  Definition may_become os k (new : option mapping) : Prop :=
    ∀ f, frame_of new = Some f →
      f < frame_count P ∧
      ∀ k', k' ≠ k → frame_of (mappings os !! k') = Some f →
        is_shared new ∧ is_shared (mappings os !! k').

  (** The pool loses the page's new frame, and then regains its old one if no other page uses it. *)
  Lemma is_free_remap os k new g :
    lawful P → balanced os → may_become os k new →
    is_free P (pool (remap os k new)) g ↔
      is_free P (pool os) g ∧ frame_of new ≠ Some g ∨
      frame_of (mappings os !! k) = Some g ∧ unused (mappings (remap os k new)) g.
  Proof.
    intros Hlawful Hbalanced Hnew. simpl.
    set (taken := match frame_of new with Some _ => _ | None => _ end).
    assert (is_free P taken g ↔ is_free P (pool os) g ∧ frame_of new ≠ Some g) as <-.
    { subst taken. destruct (frame_of new) as [f|] eqn:Hf; [|naive_solver].
      destruct (Hnew f Hf) as [Hbound _]. case_decide as Hused.
      - (* The page is the frame's first user. *)
        rewrite (free_hand_out P Hlawful) by done. naive_solver.
      - (* The frame was not free to begin with. *)
        rewrite users_nil in Hused. rewrite (balanced_free _ Hbalanced). naive_solver. }
    clearbody taken. destruct (frame_of (mappings os !! k)) as [f|] eqn:Hf; [|naive_solver].
    apply (balanced_bound _ Hbalanced) in Hf. case_decide as Hused; rewrite users_nil in Hused.
    - (* The page was its old frame's last user. *)
      rewrite (free_take_back P Hlawful) by done. naive_solver.
    - naive_solver.
  Qed.

  (** Only one record changes, and [may_become] says of it all that the invariant asks. *)
  Lemma balanced_remap os k new :
    lawful P → balanced os → may_become os k new → balanced (remap os k new).
  Proof.
    intros Hlawful Hbalanced Hnew. pose proof Hbalanced as [Hshared Hbound Hfree]. split.
    - (* Two users of a frame share it. Either may be the page that changed. *)
      intros k1 k2 f. rewrite !lookup_remap. repeat case_decide; subst; intros Hfirst Hsecond Hne.
      + done.
      + by apply (proj2 (Hnew f Hfirst) k2).
      + by apply (proj2 (Hnew f Hsecond) k1).
      + by apply (Hshared k1 k2 f).
    - (* Every frame in use exists. *)
      intros k' f. rewrite lookup_remap. case_decide; [apply Hnew|apply Hbound].
    - (* The free frames are the unused ones. *)
      intros f. rewrite is_free_remap, Hfree by done. split.
      + intros [[[Hexists Hunused] Hnot_taken]|[Hwas_used Hunused]]; [|by eauto].
        split; [done|]. intros k'. rewrite lookup_remap. by case_decide.
      + intros [Hexists Hunused].
        destruct (decide (frame_of (mappings os !! k) = Some f)); [by right|left].
        split; [split; [done|intros k']|].
        * specialize (Hunused k'). rewrite lookup_remap in Hunused. case_decide; congruence.
        * specialize (Hunused k). by rewrite lookup_remap, decide_True in Hunused.
  Qed.
End ledger.

#[global] Opaque remap.
