(** The invariant, and what each of the kernel's actions does to it and to the
    contents of pages. *)
From Perdure Require Export Ledger.
#[local] Open Scope N_scope.

Lemma home_Frame k m f : home k m = Frame f ↔ frame_of m = Some f.
Proof. destruct m as [[? []]|]; naive_solver. Qed.

Lemma home_Disk k m k' : home k m = Disk k' → k' = k.
Proof. destruct m as [[? []]|]; naive_solver. Qed.

Lemma word_at_copy d from to x :
  word_at (copy d from to) x =
    if decide (x = to ∧ x ≠ Zeros) then word_at d from else word_at d x.
Proof. destruct x; unfold word_at at 1, copy; repeat case_decide; naive_solver. Qed.

Section moves.
  Context {D : design} (Hsound : sound D).
  #[local] Set Default Proof Using "All".
  Implicit Types (s : state D) (k : key).

  (** The trees follow the kernel's records, the IOMMU does too, and the records add up. *)
  Record invariant s : Prop := {
    invariant_trees : trees_in_step (os s);
    invariant_mmu : in_step (mmu s) (flat_of (mappings (os s)));
    invariant_ledger : balanced (os s);
  }.

  Lemma invariant_power_on garbage : invariant (power_on D garbage).
  Proof.
    assert (∀ p v, translation_of [] v = flat_of ∅ p v) as Hempty.
    { intros. unfold flat_of. rewrite translation_of_nil, lookup_empty. by case_decide. }
    split; [exact Hempty| |].
    - split; [intros p v|by intros ??..]. simpl.
      by rewrite (walk_stores _ _ _ _ (sound_lay_out D Hsound _ _ p)).
    - split; simpl; intros *; rewrite ?lookup_empty; [done..|].
      rewrite (free_opening _ (sound_placement D Hsound)). unfold unused.
      setoid_rewrite lookup_empty. naive_solver.
  Qed.

  Lemma invariant_make_move s m :
    invariant s → may_become (os s) (moved m) (becomes m) → invariant (make_move s m).
  Proof.
    intros [Htrees Hmmu Hledger] Hnew.
    apply (trees_in_step_remap _ (moved m) (becomes m)) in Htrees.
    split; [done| |apply balanced_remap; [apply Hsound|done..]].
    apply (in_step_rewrite_tables _ _ _ _ _ _ Hmmu); intros p v.
    - (* The new tables store the new trees. *)
      rewrite (walk_stores _ _ _ _ (sound_lay_out D Hsound _ _ p)). apply Htrees.
    - (* No other page has changed. *)
      intros Hother. unfold flat_of. simpl. by rewrite lookup_remap, (decide_False _ _ Hother).
  Qed.

  (** A move overwrites nothing of another page's. *)
  Definition harmless s (m : move) : Prop :=
    let to := home (moved m) (becomes m) in
    filled_from m = to ∨ to = Disk (moved m) ∨ ∃ f, to = Frame f ∧ unused (mappings (os s)) f.

  Lemma contents_make_move s m k :
    harmless s m →
    contents (make_move s m) k =
      if decide (k = moved m) then word_at (data s) (filled_from m) else contents s k.
  Proof.
    intros Hharmless. unfold contents. simpl. rewrite lookup_remap, word_at_copy.
    destruct (decide (k = moved m)) as [->|Hother].
    - (* The page that moves. *)
      case_decide; [done|]. destruct Hharmless as [->|[Hto|(f & Hto & _)]]; [done|..];
        rewrite Hto in *; naive_solver.
    - (* Another page: if the copy goes to its home, it also comes from there. *)
      destruct (decide _) as [[Hsame _]|]; [|done].
      destruct Hharmless as [->|[Hto|(f & Hto & Hunused)]].
      + by rewrite Hsame.
      + rewrite Hto in Hsame. by apply home_Disk in Hsame.
      + rewrite Hto in Hsame. by apply home_Frame, Hunused in Hsame.
  Qed.

  (** * Actions *)

  Definition frame_needed (a : page_action) : option frame :=
    match a with Back _ f => Some f | _ => None end.

  (** The page whose contents [k] has after the action. [None] stands for zeros. *)
  Definition origin s (a : page_action) k : option key :=
    match a with
    | Release k' => if decide (k = k') then None else Some k
    | Share k' child =>
        if decide (k = (child, k'.2) ∧ is_Some (mappings (os s) !! k')) then Some k' else Some k
    | _ => Some k
    end.

  (** From [s] to [s'], pages get their contents from [source], and the pool loses no frame
      but [lost]. *)
  Record progress s s' (source : key → option key) (lost : option frame) : Prop := {
    progress_invariant : invariant s';
    progress_contents k : contents s' k = from_option (contents s) (λ _, 0) (source k);
    progress_free f : is_free _ (pool (os s)) f → lost ≠ Some f → is_free _ (pool (os s')) f;
  }.

  Lemma is_free_make_move s m f :
    invariant s → may_become (os s) (moved m) (becomes m) →
    is_free _ (pool (os s)) f → frame_of (becomes m) ≠ Some f →
    is_free _ (pool (os (make_move s m))) f.
  Proof.
    intros Hs Hnew Hfree Hnot_taken. apply is_free_remap; [apply Hsound|apply Hs|done|by left].
  Qed.

  (** A page keeps its contents while it changes its record. *)
  Lemma progress_in_place s k new lost :
    let m := Move k new (home k (mappings (os s) !! k)) in
    invariant s → may_become (os s) k new → harmless s m →
    (∀ f, frame_of new = Some f → lost = Some f ∨ frame_of (mappings (os s) !! k) = Some f) →
    progress s (make_move s m) Some lost.
  Proof.
    intros m Hs Hnew Hharmless Hlost. split.
    - by apply invariant_make_move.
    - intros k'. rewrite contents_make_move by done. by destruct (decide _) as [->|].
    - intros f Hfree ?. apply is_free_make_move; [done..|]. intros [|Hused]%Hlost; [done|].
      apply (balanced_free _ (invariant_ledger _ Hs)) in Hfree as [_ Hunused]. by apply (Hunused k).
  Qed.

  Lemma may_become_same_frame s k new :
    invariant s → frame_of new = frame_of (mappings (os s) !! k) →
    (is_shared (mappings (os s) !! k) → is_shared new) → may_become (os s) k new.
  Proof.
    intros [_ _ [Hshared Hbound _]] Hsame Hstays f Hf. rewrite Hsame in Hf.
    split; [by eauto|]. intros k' ??. split; [apply Hstays|]; eauto.
  Qed.

  Lemma progress_same_home s k new :
    invariant s → home k new = home k (mappings (os s) !! k) →
    (is_shared (mappings (os s) !! k) → is_shared new) →
    progress s (make_move s (Move k new (home k (mappings (os s) !! k)))) Some None.
  Proof.
    intros Hs Hhome Hstays.
    assert (frame_of new = frame_of (mappings (os s) !! k)) as Hframe.
    { apply option_eq. intros f. by rewrite <-!(home_Frame k), Hhome. }
    apply progress_in_place; [done|by apply may_become_same_frame|by left|]. intros f <-. by right.
  Qed.

  (** A free frame is unused, so filling it harms no other page. *)
  Lemma progress_back s k r f :
    invariant s → is_free _ (pool (os s)) f →
    progress s (make_move s (Move k (Some (Mapping r (Private f))) (home k (mappings (os s) !! k))))
      Some (Some f).
  Proof.
    intros Hs [Hbound Hunused]%(balanced_free _ (invariant_ledger _ Hs)).
    apply progress_in_place; [done| |do 2 right; by exists f|by left].
    intros ? [= <-]. split; [done|]. by intros k' _ ?%Hunused.
  Qed.

  Lemma progress_unshare s k r f :
    invariant s → users (mappings (os s)) f = [k] →
    progress s (make_move s (Move k (Some (Mapping r (Private f))) (home k (mappings (os s) !! k))))
      Some None.
  Proof.
    intros Hs Hsole.
    assert (∀ k', frame_of (mappings (os s) !! k') = Some f ↔ k' = k) as Husers.
    { intros k'. by rewrite <-elem_of_users, Hsole, elem_of_list_singleton. }
    assert (frame_of (mappings (os s) !! k) = Some f) as Hk by by apply Husers.
    apply progress_in_place; [done| |left; by apply home_Frame|intros ? [= <-]; by right].
    intros ? [= <-]. split.
    - by apply (balanced_bound _ (invariant_ledger _ Hs) k).
    - by intros k' Hother Hsame%Husers.
  Qed.

  Lemma progress_release s k :
    invariant s → progress s (make_move s (Move k None Zeros)) (origin s (Release k)) None.
  Proof.
    intros Hs. split.
    - by apply invariant_make_move.
    - intros k'. rewrite contents_make_move by (by left). simpl. by case_decide.
    - intros. by apply is_free_make_move.
  Qed.

  (** The child's half of sharing, once the parent has lent the page. *)
  Lemma progress_inherit s k k' r b :
    invariant s → mappings (os s) !! k = Some (Mapping r (lent b)) →
    progress s (make_move s (Move k' (Some (Mapping r (lent b))) (home k (mappings (os s) !! k))))
      (λ j, if decide (j = k') then Some k else Some j) None.
  Proof.
    intros Hs Hk. pose proof (invariant_ledger _ Hs) as [Hshared Hbound Hfree].
    assert (may_become (os s) k' (mappings (os s) !! k)) as Hnew.
    { intros f Hf. split; [by eauto|]. intros j _ Hj.
      assert (is_shared (mappings (os s) !! k)) by (rewrite Hk in *; by destruct b).
      split; [done|]. destruct (decide (k = j)) as [<-|]; eauto. }
    rewrite <-Hk. split.
    - by apply invariant_make_move.
    - intros j. rewrite contents_make_move; [simpl; by case_decide|].
      unfold harmless. rewrite Hk. destruct b; simpl; auto.
    - intros f Hf _. apply is_free_make_move; [done..|].
      apply Hfree in Hf as [_ Hunused]. apply Hunused.
  Qed.

  (** Sharing is two moves: the parent lends the page, and the child inherits it. *)
  Lemma progress_share s k child :
    invariant s → progress s (act s (Share k child)) (origin s (Share k child)) None.
  Proof.
    intros Hs. unfold act, moves, origin. cbn [subject].
    destruct (mappings (os s) !! k) as [[r b]|] eqn:Hk; cbn [foldl].
    2: { (* There is no such page. *)
         split; [done| |done]. intros j. rewrite decide_False; [done|]. by intros [_ [??]]. }

    (* The parent's move. *)
    assert (home k (Some (Mapping r (lent b))) = home k (Some (Mapping r b))) as Hhome
      by by destruct b.
    destruct (progress_same_home s k (Some (Mapping r (lent b)))) as [Hlent Hcontents Hfree];
      [done|by rewrite Hk|rewrite Hk; by destruct b|].
    rewrite Hk in Hlent, Hcontents, Hfree. set (s1 := make_move s _) in *.

    (* The child's. *)
    assert (mappings (os s1) !! k = Some (Mapping r (lent b))) as Hk1.
    { simpl. by rewrite lookup_remap, decide_True. }
    pose proof (progress_inherit s1 k (child, k.2) r b Hlent Hk1) as Hchild.
    rewrite Hk1, Hhome in Hchild. destruct Hchild as [Hinherited Hcontents' Hfree'].

    split; [done| |by auto].
    intros j. rewrite Hcontents'. repeat case_decide; try apply Hcontents; naive_solver.
  Qed.

  (** An action that does not apply to its page makes no move. One that does is covered by a
      lemma above. *)
  Theorem progress_act s a :
    invariant s → (∀ f, frame_needed a = Some f → is_free _ (pool (os s)) f) →
    progress s (act s a) (origin s a) (frame_needed a).
  Proof.
    intros Hs Hfree. assert (∀ lost, progress s s Some lost) as Hidle by done.
    destruct a as [k r|k f|k|k r|k|k child|k].
    6: by apply progress_share.
    6: by apply progress_release.
    all: unfold act, moves; cbn [subject]; set (from := home k (mappings (os s) !! k)).
    all: destruct (mappings (os s) !! k) as [[r' b]|] eqn:Hk in |- *; try apply Hidle.
    - (* Reserve. *)
      apply progress_same_home; by rewrite ?Hk.
    - (* Back. *)
      apply progress_back; auto.
    - (* Unshare. *)
      destruct b; try apply Hidle. case_decide; [by apply progress_unshare|apply Hidle].
    - (* Protect. *)
      apply progress_same_home; by rewrite ?Hk.
    - (* SwapOut: the page's place on disk is its own. *)
      destruct b; try apply Hidle; (apply progress_in_place; [done..|by right; left|done]).
  Qed.
End moves.
