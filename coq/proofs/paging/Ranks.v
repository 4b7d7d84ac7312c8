(** The LRU stack, and how an access changes the ranks in it. *)
From Perdure Require Export Lru.

Section ranks.
  Context `{Countable A}.
  #[local] Set Default Proof Using "Type*".
  Implicit Types (x y : A) (trace pages : list A) (resident : gset A).

  Lemma elem_of_to_top x y pages : y ∈ to_top x pages ↔ y = x ∨ y ∈ pages.
  Proof.
    unfold to_top. rewrite elem_of_cons, elem_of_list_filter. destruct (decide (y = x)); tauto.
  Qed.

  Lemma elem_of_lru_stack x trace : x ∈ lru_stack trace ↔ x ∈ trace.
  Proof.
    induction trace as [|y trace IH]; [done|]. simpl. by rewrite elem_of_to_top, elem_of_cons, IH.
  Qed.

  Lemma NoDup_lru_stack trace : NoDup (lru_stack trace).
  Proof.
    induction trace; constructor; [|by apply NoDup_filter]. rewrite elem_of_list_filter. tauto.
  Qed.

  Lemma length_lru_stack trace : length (lru_stack trace) = size (list_to_set trace : gset A).
  Proof.
    rewrite <-(size_list_to_set (C := gset A)) by apply NoDup_lru_stack. f_equal.
    apply set_eq. intros x. by rewrite !elem_of_list_to_set, elem_of_lru_stack.
  Qed.

  Lemma length_lru_stack_cons x trace :
    length (lru_stack (x :: trace)) =
      (if decide (x ∈ trace) then 0 else 1) + length (lru_stack trace).
  Proof.
    rewrite !length_lru_stack, list_to_set_cons. case_decide.
    - simpl. f_equal. set_solver.
    - by rewrite size_union, size_singleton by set_solver.
  Qed.

  (** * Ranks *)

  Lemma since_filter x y pages :
    x ≠ y → since y (filter (λ z, z ≠ x) pages) = filter (λ z, z ≠ x) (since y pages).
  Proof.
    intros. induction pages as [|z pages IH]; [done|]. rewrite filter_cons. simpl.
    repeat first [case_decide|rewrite filter_cons|progress simpl]; by simplify_eq/=; rewrite ?IH.
  Qed.

  Lemma since_lru_stack x trace : since x (lru_stack trace) = lru_stack (since x trace).
  Proof.
    induction trace as [|y trace IH]; [done|]. simpl.
    case_decide; [done|]. by rewrite since_filter, IH.
  Qed.

  (** What lies above [x] is the stack of the accesses since, which has each of their pages once. *)
  Theorem rank_distinct x trace :
    rank x (lru_stack trace) = size (list_to_set (since x trace) : gset A).
  Proof. unfold rank. by rewrite since_lru_stack, length_lru_stack. Qed.

  Lemma elem_of_since x y pages : y ∈ pages → x ∈ since y pages ↔ rank x pages < rank y pages.
  Proof.
    unfold rank. induction pages as [|z pages IH]; [by intros ?%elem_of_nil|].
    rewrite elem_of_cons. intros Hy. simpl. repeat case_decide; simpl.
    all: rewrite ?elem_of_nil, ?elem_of_cons, ?IH by naive_solver.
    all: naive_solver lia.
  Qed.

  Lemma lookup_rank x pages : x ∈ pages → pages !! rank x pages = Some x.
  Proof.
    unfold rank. induction 1 as [|? z]; simpl; case_decide; by simplify_eq/=.
  Qed.

  Lemma rank_lt x pages : x ∈ pages → rank x pages < length pages.
  Proof. by intros ?%lookup_rank%lookup_lt_Some. Qed.

  Lemma rank_absent x pages : x ∉ pages → rank x pages = length pages.
  Proof.
    unfold rank. induction pages as [|z pages IH]; [done|]. intros [??]%not_elem_of_cons.
    simpl. rewrite decide_False by done. simpl. by rewrite IH.
  Qed.

  Lemma rank_le x pages : rank x pages ≤ length pages.
  Proof. destruct (decide (x ∈ pages)) as [?%rank_lt|?%rank_absent]; lia. Qed.

  Lemma rank_ne x y pages : y ∈ pages → x ≠ y → rank x pages ≠ rank y pages.
  Proof.
    intros Hy Hne. destruct (decide (x ∈ pages)) as [?%lookup_rank|?%rank_absent].
    - apply lookup_rank in Hy. congruence.
    - apply rank_lt in Hy. lia.
  Qed.

  Lemma rank_onto n pages : NoDup pages → n < length pages → ∃ x, x ∈ pages ∧ rank x pages = n.
  Proof.
    intros Hdistinct [x Hx]%lookup_lt_is_Some. pose proof (elem_of_list_lookup_2 _ _ _ Hx).
    exists x. split; [done|]. apply (NoDup_lookup pages _ _ x); auto using lookup_rank.
  Qed.

  Lemma rank_top x trace : rank x (lru_stack (x :: trace)) = 0.
  Proof. unfold rank. simpl. by rewrite decide_True. Qed.

  (** The pages above the one that moves sink by one, and the rest stay: the access adds [x] to
      the pages used since [y], unless it was among them already. *)
  Theorem rank_cons x y trace :
    y ∈ trace → y ≠ x →
    let before z := rank z (lru_stack trace) in
    rank y (lru_stack (x :: trace)) =
      if decide (before y < before x) then S (before y) else before y.
  Proof.
    intros Hy%elem_of_lru_stack Hne before.
    assert (before x ≠ before y) as Hdistinct by by apply rank_ne.
    assert (x ∈ since y trace ↔ before x < before y) as Habove.
    { by rewrite <-elem_of_lru_stack, <-since_lru_stack, elem_of_since. }
    assert (rank y (lru_stack (x :: trace)) =
            (if decide (x ∈ since y trace) then 0 else 1) + before y) as ->.
    { unfold before, rank. rewrite !since_lru_stack. cbn [since].
      rewrite (decide_False (P := x = y)) by done. apply length_lru_stack_cons. }
    destruct (decide (x ∈ _)) as [Hx|Hx]; rewrite Habove in Hx; case_decide; lia.
  Qed.

  Lemma rank_idle_time x y trace :
    x ∈ trace → idle_time x trace ≤ idle_time y trace →
    rank x (lru_stack trace) ≤ rank y (lru_stack trace).
  Proof.
    intros Hx Hidle. apply Nat.nlt_ge. rewrite <-elem_of_since by by apply elem_of_lru_stack.
    rewrite since_lru_stack, elem_of_lru_stack, elem_of_since by done. by apply Nat.nlt_ge.
  Qed.
End ranks.
