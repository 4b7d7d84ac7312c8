(** What each step of the machine does to the images that a crash could leave.
    This is the only file of the logic that looks inside the machine. *)
From Perdure Require Export Epochs.
From Perdure Require Import Runs.
From Perdure Require Fences.

Section epoch_steps.
  Context (base : contents).
  Notation B := (booted base).
  Notation core m := (core_of m the_thread).
  Notation stores m := (view m the_thread).
  Notation now m := (read B m the_thread).
  Notation after_act m a := (next B m (Act the_thread a)).

  Definition in_some_epoch (m : memory) (img : contents) : Prop :=
    in_this_epoch base m img ∨ in_earlier_epoch base m img.

  Lemma in_some_epoch_iff m img :
    in_some_epoch m img ↔ ∃ X, could_persist m X ∧ ∀ x, img x = cut base m X x.
  Proof.
    split; [intros [(X & ? & _ & ?)|(X & ? & _ & ?)]; eauto|].
    intros (X & ? & ?). destruct (decide (ordered (core m) ⊆ X)); [left|right]; by exists X.
  Qed.

  Lemma filter_all {T} (P : T → Prop) `{∀ a, Decision (P a)} (l : list T) :
    Forall P l → filter P l = l.
  Proof. induction 1; [done|]. rewrite filter_cons_True by done. by f_equal. Qed.

  (** * A crash leaves one of these images *)

  (** The image is the cut at the stores that have persisted. None of those is in the buffer, so
      it makes no difference that a cut looks there too. *)
  Lemma image_in_some_epoch m : solo base m → in_some_epoch m (image B m).
  Proof.
    intros [[steps Hrun] _ _]. apply in_some_epoch_iff. exists (persisted m).
    pose proof (Fences.buffered_not_persisted _ _ _ Hrun the_thread) as Hbuffered. split.
    - (* What has persisted is closed under [after]. *)
      split; [done|]. intros x s [Hin_buffer|Hvisible]%elem_of_app.
      + by apply elem_of_list_filter in Hin_buffer as [_ Hnot_persisted%Hbuffered].
      + by eapply (Fences.persisted_after _ _ _ Hrun).
    - (* The cut keeps nothing of the buffer. *)
      intros x. unfold image, cut, view. rewrite filter_app.
      destruct (filter _ (filter _ _)) as [|s rest] eqn:Hkept; [done|].
      assert (s ∈ s :: rest) as Hs by left. rewrite <-Hkept, !elem_of_list_filter in Hs.
      destruct (Hbuffered s); tauto.
  Qed.

  Lemma cut_everything m X : solo base m → written (core m) ⊆ X → ∀ x, cut base m X x = now m x.
  Proof.
    intros Hsolo HX x. unfold cut, read. rewrite filter_all; [done|].
    apply Forall_forall. intros s [? _]%(solo_stores _ _ Hsolo). auto.
  Qed.

  (** What loads see is the cut at which all the thread's stores have persisted. *)
  Lemma now_in_this_epoch m img : solo base m → (∀ x, img x = now m x) → in_this_epoch base m img.
  Proof.
    intros Hsolo Himg. set (X := persisted m ∪ written (core m)).
    assert (ordered (core m) ⊆ X) as Hordered by apply union_subseteq_r', Hsolo.
    assert (could_persist m X) as Hcould.
    { split; [apply union_subseteq_l|].
      intros x s [_ Hafter]%(solo_stores _ _ Hsolo) _. by etrans. }
    exists X. split_and!; [done..|].
    intros x. rewrite cut_everything; [done..|apply union_subseteq_r].
  Qed.

  Lemma solo_reset : solo base reset.
  Proof. split; [apply reachable_reset|done|]. by intros x s ?%elem_of_nil. Qed.

  Lemma reset_in_some_epoch img : in_some_epoch reset img → ∀ x, img x = base x.
  Proof. by intros (X & _ & ?)%in_some_epoch_iff. Qed.

  Lemma reset_in_earlier_epoch img : ¬ in_earlier_epoch base reset img.
  Proof. intros (X & _ & HX & _). apply HX, empty_subseteq. Qed.

  (** * Steps that store nothing *)

  Record stores_nothing (m m' : memory) : Prop := {
    same_stores x : stores m' x = stores m x;
    same_written : written (core m') = written (core m);
    more_persisted : persisted m ⊆ persisted m';
    more_ordered : ordered (core m) ⊆ ordered (core m') ∧ ordered (core m') ⊆ written (core m);
  }.

  Section stores_nothing.
    Context (m m' : memory) (Hstep : stores_nothing m m').
    #[local] Set Default Proof Using "Hstep".

    Lemma stores_nothing_read x : now m' x = now m x.
    Proof. unfold read. by rewrite (same_stores _ _ Hstep). Qed.

    Lemma stores_nothing_cut X img :
      could_persist m' X → (∀ x, img x = cut base m' X x) →
      could_persist m X ∧ ∀ x, img x = cut base m X x.
    Proof.
      destruct Hstep as [Hsame _ ? _]. unfold could_persist, cut. setoid_rewrite Hsame.
      intros [??] ?. split_and!; [by etrans|done..].
    Qed.

    Lemma stores_nothing_some_epoch img : in_some_epoch m' img → in_some_epoch m img.
    Proof. rewrite !in_some_epoch_iff. intros (X & ? & ?). eauto using stores_nothing_cut. Qed.

    Lemma stores_nothing_this_epoch img : in_this_epoch base m' img → in_this_epoch base m img.
    Proof.
      intros (X & ? & ? & ?). destruct (stores_nothing_cut X img) as [??]; [done..|].
      exists X. split_and!; [done|etrans; [apply Hstep|done]|done].
    Qed.

    Lemma stores_nothing_earlier_epoch img :
      ordered (core m') = ordered (core m) →
      in_earlier_epoch base m' img → in_earlier_epoch base m img.
    Proof.
      intros Heq (X & ? & ? & ?). destruct (stores_nothing_cut X img) as [??]; [done..|].
      exists X. by rewrite <-Heq.
    Qed.

    Lemma stores_nothing_solo : solo base m → reachable B m' → solo base m'.
    Proof.
      destruct Hstep as [Hsame Hwritten _ [??]]. intros [_ _ Hstores] ?.
      split; rewrite ?Hwritten; [done..|]. intros x s. rewrite Hsame. intros [??]%Hstores.
      split; [done|by etrans].
    Qed.
  End stores_nothing.

  Lemma hardware_stores_nothing m l :
    solo base m → of_hardware l → enabled B m l →
    stores_nothing m (next B m l) ∧ ordered (core (next B m l)) = ordered (core m).
  Proof.
    intros [_ Hordered _]. destruct l as [|t s|s]; [done| |]; simpl.
    - (* A drain moves a store from the end of the buffer to the front of a history, which is the
         same place in the thread's view. *)
      intros -> [rest Hbuffer]%last_Some.
      split; [split; [intros x; unfold view|..]|];
        rewrite ?core_of_make_visible, ?core_of_set_core, ?decide_True by done; try done.
      simpl. rewrite history_make_visible, Hbuffer, removelast_last.
      rewrite filter_app, filter_cons, <-app_assoc.
      repeat case_decide; done || congruence.
    - (* A persist only adds to what has persisted. *)
      intros _ _. split; [split|]; [done..|apply union_subseteq_r|done|done].
  Qed.

  Lemma core_after_act m a :
    written (core (after_act m a)) =
      written (core m) ∪ newly_written B (next_event m the_thread) a ∧
    ordered (core (after_act m a)) = ordered (core m) ∪ newly_ordered m the_thread a.
  Proof. destruct a; simpl; by rewrite ?core_of_make_visible, core_of_set_core, decide_True. Qed.

  Definition is_read_or_fence (a : action) : Prop :=
    match a with Read _ _ | Fence _ => True | _ => False end.

  (** Alone, a thread learns no order from its loads. *)
  Lemma read_orders_nothing m x v :
    solo base m → newly_ordered m the_thread (Read x v) ⊆ ordered (core m).
  Proof.
    intros [_ _ Hstores]. simpl. specialize (Hstores x).
    destruct (stores m x) as [|s rest]; [apply empty_subseteq|]. apply Hstores. left.
  Qed.

  Lemma act_stores_nothing m a :
    solo base m → is_read_or_fence a → stores_nothing m (after_act m a).
  Proof.
    intros Hsolo Ha. destruct (core_after_act m a) as [Hwritten Hordered]. split.
    - intros y. destruct a; try done; unfold view; simpl; by rewrite core_of_set_core, decide_True.
    - rewrite Hwritten. destruct a; try done; apply union_empty_r_L.
    - by destruct a.
    - rewrite Hordered. split; [apply union_subseteq_l|]. apply union_least; [apply Hsolo|].
      destruct a as [x v| | |[]]; try done. etrans; [by apply read_orders_nothing|apply Hsolo].
  Qed.

  Lemma act_keeps_epoch m a :
    solo base m → match a with Read _ _ | Fence Mfence => True | _ => False end →
    ordered (core (after_act m a)) = ordered (core m).
  Proof.
    intros Hsolo Ha. rewrite (proj2 (core_after_act m a)), union_comm_L. apply subseteq_union_1_L.
    destruct a as [x v| | |[]]; try done. by apply read_orders_nothing.
  Qed.

  (** * Fences *)

  (** A new epoch starts from just what loads see. *)
  Lemma fence_this_epoch m f img :
    solo base m → f ≠ Mfence → in_this_epoch base (after_act m (Fence f)) img →
    ∀ x, img x = now m x.
  Proof.
    intros Hsolo Hf (X & HX & Hordered & Himg) x.
    apply (stores_nothing_cut m) in Himg as [_ ->]; [|by apply act_stores_nothing|done].
    rewrite (proj2 (core_after_act m _)) in Hordered. apply cut_everything; [done|].
    intros e ?. apply Hordered, elem_of_union_r. by destruct f.
  Qed.

  (** After a dfence, no crash can fall in an earlier epoch. *)
  Lemma dfence_earlier_epoch m img :
    solo base m → enabled B m (Act the_thread (Fence Dfence)) →
    ¬ in_earlier_epoch base (after_act m (Fence Dfence)) img.
  Proof.
    intros Hsolo [_ Hdurable] (X & [Hpersisted _] & Hordered & _). apply Hordered.
    etrans; [by apply (act_stores_nothing m (Fence Dfence))|]. by etrans.
  Qed.

  (** * Stores *)

  Section write.
    Context (m : memory) (x : loc) (v : val).
    Let m' := after_act m (Write x v).
    Let new := NewStore (next_event m the_thread) x v (ordered (core m)).

    Lemma write_stores y : stores m' y = if decide (x = y) then new :: stores m y else stores m y.
    Proof.
      unfold view, m'. simpl. rewrite core_of_set_core, decide_True by done. simpl.
      rewrite (union_empty_r_L (ordered (core m))), filter_cons. simpl. by case_decide.
    Qed.

    Lemma write_ordered : ordered (core m') = ordered (core m).
    Proof. unfold m'. rewrite (proj2 (core_after_act m _)). apply union_empty_r_L. Qed.

    Lemma write_read y : now m' y = if decide (x = y) then v else now m y.
    Proof. unfold read. rewrite write_stores. by case_decide. Qed.

    Lemma write_cut X y :
      cut base m' X y = if decide (x = y ∧ name new ∈ X) then v else cut base m X y.
    Proof.
      unfold cut. rewrite write_stores. destruct (decide (x = y)); rewrite ?filter_cons;
        repeat case_decide; done || tauto.
    Qed.

    Lemma write_could_persist X :
      could_persist m' X → could_persist m X ∧ (name new ∈ X → ordered (core m) ⊆ X).
    Proof.
      intros [? Hclosed]. split; [split; [done|]|].
      - intros y s ?. apply (Hclosed y). rewrite write_stores. case_decide; by try right.
      - apply (Hclosed x new). rewrite write_stores, decide_True by done. left.
    Qed.

    (** An image after the store is an image from before it, with or without the new word. *)
    Lemma write_this_epoch img :
      in_this_epoch base m' img →
      ∃ old, in_this_epoch base m old ∧ ∀ y, img y = old y ∨ y = x ∧ img y = v.
    Proof.
      intros (X & [? _]%write_could_persist & Hordered & Himg). rewrite write_ordered in Hordered.
      exists (cut base m X). split; [by exists X|].
      intros y. rewrite Himg, write_cut. case_decide; naive_solver.
    Qed.

    (** The store cannot persist before the earlier epochs have. *)
    Lemma write_earlier_epoch img : in_earlier_epoch base m' img → in_earlier_epoch base m img.
    Proof.
      intros (X & [??]%write_could_persist & Hordered & Himg). rewrite write_ordered in Hordered.
      exists X. split_and!; [done..|]. intros y. by rewrite Himg, write_cut, decide_False by tauto.
    Qed.

    Lemma write_solo : solo base m → solo base m'.
    Proof.
      intros [Hreachable Hordered Hstores].
      assert (written (core m') = written (core m) ∪ {[ name new ]}) as Hwritten
        by apply core_after_act.
      split; rewrite ?write_ordered, ?Hwritten.
      - by apply reachable_next.
      - by apply union_subseteq_l'.
      - intros y s. rewrite write_stores, elem_of_union, elem_of_singleton.
        case_decide; [intros [->|[]%Hstores]%elem_of_cons|intros []%Hstores]; auto.
    Qed.
  End write.
End epoch_steps.
