(** One access, and then any device: it reaches only what its process was granted. *)
From Perdure Require Export Moves.
#[local] Open Scope N_scope.

Lemma checked_intended m kind f :
  checked (intended m) kind = Some f →
  ∃ m', m = Some m' ∧ frame_of m = Some f ∧ permits (allowed m') kind = true ∧
    (kind = Store → ¬ is_shared m).
Proof.
  destruct m as [[[] []]|], kind; simpl; intros [= <-]; eexists; repeat split; auto; done.
Qed.

Section accesses.
  Context {D : design}.
  Implicit Types (s : state D) (p : process) (q : request) (k : key).

  Lemma os_access s p q : os (access s p q) = os s.
  Proof. unfold access. by destruct (destination s p q). Qed.

  Lemma mmu_access s p q : mmu (access s p q) = after_walk (has_bitmap D) (mmu s) p (page_of q).
  Proof. unfold access. by destruct (destination s p q). Qed.

  Lemma invariant_note s events : invariant s → invariant (note s events).
  Proof. intros Hs. split; apply Hs. Qed.

  Lemma invariant_access s p q : invariant s → invariant (access s p q).
  Proof. intros [???]. split; rewrite os_access, ?mmu_access; auto using in_step_after_walk. Qed.

  Lemma destination_flat s p q :
    invariant s → destination s p q = checked (flat_of (mappings (os s)) p (page_of q)) (kind_of q).
  Proof. intros [_ Hmmu _]. unfold destination. by rewrite (translate_in_step _ _ _ _ Hmmu). Qed.

  (** The IOMMU says what the kernel intends. That lets a store through only to a private frame,
      and a private frame has one user. *)
  Lemma destination_granted s p q f :
    invariant s → destination s p q = Some f →
    ∃ m, mappings (os s) !! (p, page_of q) = Some m ∧ resident s (p, page_of q) f ∧
      permits (allowed m) (kind_of q) = true ∧
      (kind_of q = Store → ∀ k, resident s k f → k = (p, page_of q)).
  Proof.
    intros Hs. rewrite destination_flat by done. unfold flat_of. case_decide; [|done].
    intros (m & Hmapped & Hframe & Hpermits & Hprivate)%checked_intended.
    exists m. split_and!; [done..|]. intros Hstore k Hk. apply dec_stable. intros Hother.
    by apply (Hprivate Hstore), (balanced_shared _ (invariant_ledger _ Hs) _ k f).
  Qed.

  Lemma contents_resident s k f : resident s k f → contents s k = data s (Frame f).
  Proof. unfold contents. by intros ->%(home_Frame k). Qed.

  (** The answer comes from the process's own page. *)
  Lemma answer_contents s p q :
    invariant s →
    answer s p q = (λ _, contents s (p, page_of q) (offset_of q)) <$> destination s p q.
  Proof.
    intros Hs. unfold answer. destruct (destination s p q) as [f|] eqn:Hf; [|done].
    by apply destination_granted in Hf as (_ & _ & ->%contents_resident & _).
  Qed.

  #[global] Instance kind_eq_dec : EqDecision kind.
  Proof. solve_decision. Defined.

  (** A store changes one word of one page. *)
  Lemma contents_access s p q k o :
    invariant s →
    contents (access s p q) k o =
      if decide (kind_of q = Store ∧ is_Some (destination s p q) ∧
                 k = (p, page_of q) ∧ o = offset_of q)
      then stored q else contents s k o.
  Proof.
    intros Hs. unfold access. destruct (destination s p q) as [f|] eqn:Hf.
    2: { (* A fault changes nothing. *)
         rewrite decide_False; [done|]. by intros (_ & [??] & _). }
    apply destination_granted in Hf as (_ & _ & Hresident & _ & Hsole); [|done].
    unfold contents at 1. simpl. destruct (kind_of q); try by rewrite decide_False by naive_solver.
    case_decide as Hhit.
    - (* The word that is stored. *)
      destruct Hhit as (_ & _ & -> & ->). rewrite (proj2 (home_Frame _ _ _) Hresident).
      simpl. unfold poke. by rewrite decide_True.
    - (* Any other word: no other page has that frame. *)
      unfold contents. destruct (home k _) eqn:Hhome; simpl; unfold poke; [done|..].
      all: destruct (decide _) as [[Hframe ->]|]; try done.
      rewrite Hframe in Hhome. apply home_Frame, Hsole in Hhome; naive_solver.
  Qed.

  Lemma log_access s p q :
    log (access s p q) =
      Answered p (answer s p q) ::
      from_option (λ f, [Reached p (kind_of q) f (offset_of q)]) [] (destination s p q) ++
      Validated p (page_of q) ((λ a, (a, cache (mmu s) a)) <$> slots_read (mmu s) p (page_of q)) ::
      log s.
  Proof. unfold access, answer. by destruct (destination s p q). Qed.

  (** * Any number of accesses by one process *)

  Definition innocent s p (e : event) : Prop :=
    match e with Reached p' kind f _ => p' = p ∧ granted s p kind f | _ => True end.

  (** From [s] to [s'], only the device of [p] has been at work, and within its rights. *)
  Record confined s p s' : Prop := {
    confined_invariant : invariant s';
    confined_os : os s' = os s;
    confined_log : ∃ events, log s' = events ++ log s ∧ Forall (innocent s p) events;
    confined_contents k o : k.1 ≠ p → contents s' k o = contents s k o;
  }.

  Lemma confined_refl s p : invariant s → confined s p s.
  Proof. intros. split; [done..|by exists []|done]. Qed.

  Lemma confined_note s p s' events :
    confined s p s' → Forall (innocent s p) events → confined s p (note s' events).
  Proof.
    intros [Hs' Hos (earlier & Hlog & Hearlier) Hcontents] Hevents.
    split; [by apply invariant_note|done| |done].
    exists (events ++ earlier). simpl. by rewrite Hlog, <-app_assoc, Forall_app.
  Qed.

  (** The kernel's records have not changed, so what is granted now was granted at first. *)
  Lemma confined_access s p s' q : confined s p s' → confined s p (access s' p q).
  Proof.
    intros [Hs' Hos (earlier & Hlog & Hearlier) Hcontents]. split.
    - by apply invariant_access.
    - by rewrite os_access.
    - rewrite log_access, Hlog. destruct (destination s' p q) as [f|] eqn:Hf.
      + (* The access reaches a frame. *)
        eexists (_ :: _ :: _ :: earlier). split; [done|].
        rewrite !Forall_cons. split_and!; try done. split; [done|].
        exists (page_of q). unfold resident. rewrite <-Hos. by apply destination_granted.
      + (* It faults. *)
        eexists (_ :: _ :: earlier). by rewrite !Forall_cons.
    - intros k o Hother. rewrite contents_access, decide_False by naive_solver. auto.
  Qed.

  Lemma confined_drive preload s p s' d : confined s p s' → confined s p (drive preload s' p d).
  Proof.
    revert s'. induction d as [|q next IH]; intros s' Hs'; [done|].
    apply IH, confined_access, confined_note; [done|].
    unfold speculation. repeat case_match; repeat constructor.
  Qed.

  (** * Tables that the process writes itself

      Whatever they hold, walking them is only more accesses, each checked. *)

  Lemma confined_user_descend s p s' h e v :
    confined s p s' → confined s p (user_descend s' p h e v).1.
  Proof. revert s' e. induction h; intros s' [] ?; simpl; auto using confined_access. Qed.

  Lemma confined_user_access s p root q : invariant s → confined s p (user_access s p root q).
  Proof.
    intros. unfold user_access. destruct (checked _ _); [apply confined_access|].
    all: by apply confined_user_descend, confined_refl.
  Qed.

  Lemma answer_after_load s p q q' :
    invariant s → kind_of q = Load → answer (access s p q) p q' = answer s p q'.
  Proof.
    intros Hs Hload. pose proof (invariant_access s p q Hs).
    rewrite !answer_contents, !destination_flat, os_access, contents_access, decide_False; try done.
    intros [? _]. congruence.
  Qed.

  (** A walk only loads, so every step of it finds the tables as they were at its start. *)
  Lemma user_descend_spec s p h e v :
    invariant s →
    (user_descend s p h e v).2 = descend (user_tables s p) h e v ∧
    ∀ q, answer (user_descend s p h e v).1 p q = answer s p q.
  Proof.
    intros Hs. assert (∀ q, answer s p q = answer s p q) as Hsame by done.
    revert Hs Hsame. generalize s at 1 2 4 6. revert e.
    induction h as [|h IH]; intros [l|table] s' Hs' Hsame; try done.
    cbn [user_descend descend]. rewrite Hsame.
    apply IH; [by apply invariant_access|]. intros q. by rewrite answer_after_load.
  Qed.

  Theorem user_access_spec s p root q named :
    invariant s →
    checked (walk (user_tables s p) root (page_of q)) (kind_of q) = Some named →
    head (log (user_access s p root q)) =
      Some (Answered p (answer s p (Request (kind_of q) named (offset_of q) (stored q)))).
  Proof.
    intros Hs. unfold walk, user_access. case_decide; [|done].
    destruct (user_descend_spec s p 4 (Pointer root) (page_of q) Hs) as [-> Hanswers].
    intros ->. by rewrite log_access, Hanswers.
  Qed.
End accesses.
