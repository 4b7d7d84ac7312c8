(** Isolation, integrity and the accounting of frames, in every reachable state.

    Every operation keeps the invariant of Moves.v: a system call by Calls.v, and a device by
    Accesses.v. Each theorem here is then read off the invariant. *)
From Perdure Require Export Accesses Calls.
#[local] Open Scope N_scope.

Section isolation.
  Context {D : design} (Hsound : sound D).
  #[local] Set Default Proof Using "All".
  Implicit Types (s : state D) (op : operation D) (k : key).

  Lemma confined_operate s op p : invariant s → driver op = Some p → confined s p (operate s op).
  Proof.
    intros Hs. destruct op; intros [= ->].
    - by apply confined_drive, confined_refl.
    - by apply confined_user_access.
  Qed.

  Lemma invariant_operate s op : invariant s → invariant (operate s op).
  Proof.
    intros Hs. destruct (driver op) as [p|] eqn:Hdriver; [by apply (confined_operate s op p)|].
    destruct op as [c|a| | |slots|slots]; try done.
    - by apply invariant_call.
    - (* Advice changes the policy's books, but not which frames are free. *)
      destruct Hs as [Htrees Hmmu [Hshared Hbound Hfree]]. split; [done..|]. split; [done..|].
      intros f. simpl. by rewrite (free_advise _ (sound_placement D Hsound)).
    - split; [|apply in_step_evict|]; apply Hs.
    - split; [|apply in_step_fill_cache|]; apply Hs.
  Qed.

  Lemma invariant_reachable s : reachable s → invariant s.
  Proof.
    intros (garbage & ops & ->). unfold after. induction ops as [|op ops IH] using rev_ind.
    - by apply invariant_power_on.
    - rewrite foldl_app. by apply invariant_operate.
  Qed.

  (** A device is confined, and no other operation reaches a frame at all. *)
  Theorem reachable_isolated s : reachable s → isolated s.
  Proof.
    intros Hs%invariant_reachable op. destruct (driver op) as [p|] eqn:Hdriver.
    - destruct (confined_operate s op p Hs Hdriver) as [_ _ (events & ? & Hinnocent) _].
      exists events. split; [done|]. apply (Forall_impl _ _ _ Hinnocent). intros []; naive_solver.
    - destruct op as [c| | | | |]; try done; try by exists [].
      exists [Planned (plan (os s) c)]. simpl. by rewrite log_acts, Forall_singleton.
  Qed.

  Theorem user_access_confined s p root q :
    reachable s →
    ∃ events, log (operate s (UserAccess p root q)) = events ++ log s ∧
      ∀ p' kind f o, Reached p' kind f o ∈ events → p' = p ∧ granted s p kind f.
  Proof.
    intros Hs%invariant_reachable.
    destruct (confined_user_access s p root q Hs) as [_ _ (events & Hlog & Hinnocent) _].
    exists events. split; [done|]. rewrite Forall_forall in Hinnocent.
    by intros p' kind f o Hreached%Hinnocent.
  Qed.

  Theorem translate_reachable s p v :
    reachable s → v < page_limit → translate (mmu s) p v = intended (mappings (os s) !! (p, v)).
  Proof.
    intros [_ Hmmu _]%invariant_reachable Hv. rewrite (translate_in_step _ _ _ _ Hmmu).
    by apply decide_True.
  Qed.

  (** Otherwise a store would get through, and so the frame would have only one user. *)
  Theorem shared_not_writable s k k' f p v :
    reachable s → resident s k f → resident s k' f → k ≠ k' →
    translate (mmu s) p v ≠ Some (f, ReadWrite).
  Proof.
    intros Hs%invariant_reachable Hk Hk' Hne Hwritable.
    destruct (destination_granted s p (Request Store v 0 0) f Hs) as (_ & _ & _ & _ & Hsole).
    { unfold destination. simpl. by rewrite Hwritable. }
    apply Hne. by rewrite (Hsole eq_refl k), (Hsole eq_refl k').
  Qed.

  (** A resident page's contents are its frame, and only a fork gives a page another's. *)
  Theorem cleared_first s c k f :
    reachable s → (∀ p child, c ≠ Fork p child) → resident (operate s (Call c)) k f →
    data (operate s (Call c)) (Frame f) = contents s k ∨
    data (operate s (Call c)) (Frame f) = λ _, 0.
  Proof. intros Hs%invariant_reachable Hc <-%contents_resident. by apply contents_call_no_fork. Qed.

  (** A device stores only to its own process's pages, and a call fills or empties only those of
      the process that it affects. *)
  Theorem others_unaffected s op k o :
    reachable s → affected op ≠ Some k.1 → contents (operate s op) k o = contents s k o.
  Proof.
    intros Hs%invariant_reachable Hother. destruct (driver op) as [p|] eqn:Hdriver.
    - apply (confined_operate s op p Hs Hdriver). destruct op; naive_solver.
    - destruct op; try done. by rewrite contents_call_unaffected.
  Qed.

  Theorem frames_accounted s f :
    reachable s → is_free _ (pool (os s)) f ↔ f < frame_count (placement D) ∧ ∀ k, ¬ resident s k f.
  Proof. intros [_ _ Hledger]%invariant_reachable. apply Hledger. Qed.
End isolation.
