(** A routine that only loads can be verified without resources, from a fact about memory.
    [wp_inspect] in Arrays.v brings the result into the logic. *)
From Perdure Require Export Language.

Fixpoint array_in (mem : contents) (x : loc) (vs : list val) : Prop :=
  match vs with [] => True | v :: vs => mem x = v ∧ array_in mem (S x) vs end.

Lemma array_in_app mem x vs us :
  array_in mem x (vs ++ us) ↔ array_in mem x vs ∧ array_in mem (x + length vs) us.
Proof.
  revert x. induction vs as [|v vs IH]; intros x; simpl; [rewrite Nat.add_0_r; tauto|].
  rewrite IH, Nat.add_succ_r. simpl. tauto.
Qed.

Lemma array_in_prefix mem x vs us : vs `prefix_of` us → array_in mem x us → array_in mem x vs.
Proof. by intros [rest ->] [? _]%array_in_app. Qed.

Lemma array_in_seq mem x vs : array_in mem x vs ↔ mem <$> seq x (length vs) = vs.
Proof.
  revert x. induction vs as [|v vs IH]; intros x; csimpl; [done|].
  rewrite IH. naive_solver congruence.
Qed.

Lemma array_in_ext mem mem' x vs : (∀ y, mem' y = mem y) → array_in mem x vs → array_in mem' x vs.
Proof. intros Heq. revert x. induction vs; simpl; [done|]. intros x. rewrite Heq. naive_solver. Qed.

Lemma array_in_prefix_of mem x vs count :
  length vs ≤ count → array_in mem x vs → vs `prefix_of` mem <$> seq x count.
Proof.
  intros [more ->]%Nat.le_sum Hvs%array_in_seq.
  rewrite seq_app, fmap_app, Hvs. by apply prefix_app_r.
Qed.

Lemma length_fmap_seq {A} (f : nat → A) x count : length (f <$> seq x count) = count.
Proof. revert x. induction count; csimpl; auto. Qed.

Section inspection.
  Context {note : Type} (φ : contents → Prop).

  (** [p] only loads, [φ] fixes what it finds, and its result satisfies [post]. *)
  Fixpoint inspects {A} (p : program note A) (post : A → Prop) : Prop :=
    match p with
    | Return a => post a
    | Load x k => ∃ v, (∀ mem, φ mem → mem x = v) ∧ inspects (k v) post
    | _ => False
    end.

  Lemma inspects_mono {A} (p : program note A) (P Q : A → Prop) :
    inspects p P → (∀ a, P a → Q a) → inspects p Q.
  Proof. induction p; naive_solver. Qed.

  Lemma inspects_seq {A B} (p : program note A) (next : A → program note B) (P : A → Prop) post :
    inspects p P → (∀ a, P a → inspects (next a) post) → inspects (p ≫= next) post.
  Proof. induction p; naive_solver. Qed.

  Lemma inspects_bind {A B} (p : program note A) (next : A → program note B) a post :
    inspects p (a =.) → inspects (next a) post → inspects (p ≫= next) post.
  Proof. intros Hp ?. apply (inspects_seq _ _ _ _ Hp). by intros ? <-. Qed.

  Lemma inspects_load x v : (∀ mem, φ mem → mem x = v) → inspects (load x) (v =.).
  Proof. by exists v. Qed.

  Lemma inspects_load_words x vs :
    (∀ mem, φ mem → array_in mem x vs) → inspects (load_words x (length vs)) (vs =.).
  Proof.
    revert x. induction vs as [|v vs IH]; intros x Hvs; [done|].
    exists v. split; [apply Hvs|]. apply (inspects_bind _ _ vs); [apply IH, Hvs|done].
  Qed.

  Lemma inspects_mapM {A B} (f : A → program note B) l results :
    Forall2 (λ a b, inspects (f a) (b =.)) l results → inspects (mapM f l) (results =.).
  Proof. induction 1; [done|]. simpl. by repeat (eapply inspects_bind; [eassumption|]). Qed.
End inspection.
