(** System calls: each plan asks only for frames that are free, so it keeps the invariant. *)
From Perdure Require Export Moves.
#[local] Open Scope N_scope.

Lemma elem_of_keys_of l p k : k ∈ keys_of l p → k.1 = p.
Proof. by intros [? _]%elem_of_list_filter. Qed.

Lemma elem_of_keys_within l p start count k : k ∈ keys_within l p start count → k.1 = p.
Proof. by intros [_ ?%elem_of_keys_of]%elem_of_list_filter. Qed.

Definition frames_needed (actions : list page_action) : list frame := omap frame_needed actions.

Lemma frames_needed_none {A} (action : A → page_action) xs :
  (∀ x, frame_needed (action x) = None) → frames_needed (action <$> xs) = [].
Proof.
  intros Hnone. induction xs as [|x xs IH]; [done|].
  unfold frames_needed. csimpl. by rewrite Hnone.
Qed.

Lemma frames_needed_back p fs : frames_needed ((λ v, Back (p, v) v) <$> fs) = fs.
Proof. induction fs as [|f fs IH]; [done|]. unfold frames_needed in *. csimpl. by rewrite IH. Qed.

(** The actions need distinct frames, all of them free. *)
Definition affordable {P} (os : kernel P) (actions : list page_action) : Prop :=
  NoDup (frames_needed actions) ∧ ∀ f, f ∈ frames_needed actions → is_free P (pool os) f.

Lemma affordable_none {P} (os : kernel P) actions :
  frames_needed actions = [] → affordable os actions.
Proof. unfold affordable. intros ->. split; [constructor|by intros f ?%elem_of_nil]. Qed.

(** Only mmap and a page fault need frames, and they use just those that the policy offers. *)
Lemma affordable_plan {P} (os : kernel P) c : lawful P → affordable os (plan os c).
Proof.
  intros Hlawful. destruct c as [p count r fallback| | | | |k|]; simpl.
  all: unfold plan_mmap, plan_page_in, reserve; cbv zeta.
  - (* Mmap needs none if it falls back, and otherwise the range that was offered. *)
    destruct (offer _ _ _ _) as [f|] eqn:Hoffer; repeat case_decide;
      try by apply affordable_none; rewrite ?frames_needed_none.
    all: unfold affordable, frames_needed; rewrite omap_app; fold frames_needed.
    all: change (omap frame_needed) with frames_needed.
    all: rewrite frames_needed_back, frames_needed_none by done.
    all: split; [apply NoDup_range|intros g Hg%elem_of_range; by eapply free_offer].
  - (* Munmap. *) by apply affordable_none, frames_needed_none.
  - (* Mprotect. *) by apply affordable_none, frames_needed_none.
  - (* Fork. *) apply affordable_none. case_decide; [by apply frames_needed_none|done].
  - (* Exit. *) by apply affordable_none, frames_needed_none.
  - (* PageIn needs at most the one frame that was offered. *)
    set (new_frame := match offer _ _ _ _ with Some _ => _ | None => _ end).
    assert (affordable os new_frame) as Hnew_frame.
    { subst new_frame. destruct (offer _ _ _ _) as [f|] eqn:Hoffer; [|by apply affordable_none].
      split; [apply NoDup_singleton|]. intros g ->%elem_of_list_singleton.
      apply (free_offer P Hlawful _ _ _ _ _ Hoffer). lia. }
    clearbody new_frame. repeat case_match; auto using affordable_none.
  - (* Reclaim. *) apply affordable_none. by case_match.
Qed.

(** What an action may be part of: only these two change what a page holds. *)
Definition fits (c : call) (a : page_action) : Prop :=
  match a with
  | Release k => c = Exit k.1 ∨ ∃ start count, c = Munmap k.1 start count
  | Share k child => c = Fork k.1 child
  | _ => True
  end.

Lemma fits_plan {P} (os : kernel P) c : Forall (fits c) (plan os c).
Proof.
  destruct c; simpl; unfold plan_mmap, plan_page_in, reserve; cbv zeta; repeat case_match.
  all: rewrite ?Forall_app, ?Forall_fmap, ?Forall_singleton, ?Forall_forall; try done.
  all: try by intros ? ?%elem_of_nil.
  - intros k <-%elem_of_keys_within. simpl. eauto.
  - by intros k <-%elem_of_keys_of.
  - intros k <-%elem_of_keys_of. by left.
Qed.

Section calls.
  Context {D : design} (Hsound : sound D).
  #[local] Set Default Proof Using "All".
  Implicit Types (s : state D).

  (** The first action takes only its own frame, which the others do not need. *)
  Lemma affordable_act s a actions :
    invariant s → affordable (os s) (a :: actions) →
    progress s (act s a) (origin s a) (frame_needed a) ∧ affordable (os (act s a)) actions.
  Proof.
    intros Hs [Hdistinct Hfree]. unfold frames_needed in *. csimpl in *.
    assert (progress s (act s a) (origin s a) (frame_needed a)) as Hprogress.
    { apply progress_act; [done..|]. intros f Hf. apply Hfree. rewrite Hf. left. }
    split; [done|]. destruct Hprogress as [_ _ Hkept]. destruct (frame_needed a) as [f|].
    - apply NoDup_cons in Hdistinct as [??]. split; [done|]. intros g Hg.
      apply Hkept; [apply Hfree; by right|by intros [= ->]].
    - split; [done|]. intros g Hg. apply Hkept; auto.
  Qed.

  (** To show something of a call, show that each action keeps it. *)
  Lemma call_ind (Q : state D → Prop) s c :
    invariant s → Q (note s [Planned (plan (os s) c)]) →
    (∀ s' a, fits c a → progress s' (act s' a) (origin s' a) (frame_needed a) →
       Q s' → Q (act s' a)) →
    invariant (operate s (Call c)) ∧ Q (operate s (Call c)).
  Proof.
    intros Hs HQ Hact. simpl. set (start := note _ _) in *.
    assert (invariant start) as Hstart by (split; apply Hs).
    assert (affordable (os start) (plan (os s) c)) as Hplan by apply affordable_plan, Hsound.
    clearbody start. revert start HQ Hstart Hplan.
    induction (fits_plan (os s) c) as [|a actions Ha _ IH]; intros start HQ Hstart Hplan; [done|].
    apply affordable_act in Hplan as [Hprogress Hrest]; [|done].
    apply IH; [by apply Hact|apply Hprogress|done].
  Qed.

  Lemma invariant_call s c : invariant s → invariant (operate s (Call c)).
  Proof. intros. by apply (call_ind (λ _, True)). Qed.

  Lemma contents_call_unaffected s c k :
    invariant s → affected (D := D) (Call c) ≠ Some k.1 →
    contents (operate s (Call c)) k = contents s k.
  Proof.
    intros Hs Hother. apply (call_ind (λ s', contents s' k = contents s k)); [done..|].
    intros s' a Hfits [_ -> _] <-. destruct a; simpl in *; try done; case_decide; naive_solver.
  Qed.

  Lemma contents_call_no_fork s c k :
    invariant s → (∀ p child, c ≠ Fork p child) →
    let s' := operate s (Call c) in contents s' k = contents s k ∨ contents s' k = λ _, 0.
  Proof.
    intros Hs Hc.
    apply (call_ind (λ s', contents s' k = contents s k ∨ contents s' k = λ _, 0)); [done|by left|].
    intros s' a Hfits [_ -> _] ?. destruct a; simpl in *; try done; [by apply Hc in Hfits|].
    case_decide; auto.
  Qed.
End calls.

Lemma log_act {D} (s : state D) a : log (act s a) = log s.
Proof.
  unfold act. generalize (moves (mappings (os s)) a). intros ms. revert s.
  induction ms as [|m ms IH]; intros s; simpl; by rewrite ?IH.
Qed.

Lemma log_acts {D} (s : state D) actions : log (foldl act s actions) = log s.
Proof.
  revert s. induction actions as [|a actions IH]; intros s; simpl; by rewrite ?IH, ?log_act.
Qed.
