(** LRU keeps the top of the stack resident, so ranks give its misses at every size. *)
From Perdure Require Export Ranks.

Section stack_distance.
  Context `{Countable A}.
  #[local] Set Default Proof Using "Type*".
  Implicit Types (x y : A) (trace pages : list A) (resident : gset A).

  (** * LRU holds the top of the stack *)

  Record holds_top (room : nat) trace resident : Prop := {
    top_elements x : x ∈ resident ↔ x ∈ trace ∧ rank x (lru_stack trace) < room;
    top_size : size resident = room `min` length (lru_stack trace);
  }.

  (** The pages at the top after an access, in terms of the ranks before it. *)
  Lemma top_cons room x y trace :
    0 < room →
    let before z := rank z (lru_stack trace) in
    y ∈ x :: trace ∧ rank y (lru_stack (x :: trace)) < room ↔
    y = x ∨ y ∈ trace ∧ before y < room ∧ (before x < room ∨ S (before y) < room).
  Proof.
    intros Hroom before. rewrite elem_of_cons.
    destruct (decide (y = x)) as [->|Hne]; [rewrite rank_top; tauto|].
    destruct (decide (y ∈ trace)) as [Hy|]; [|tauto]. rewrite rank_cons by done.
    assert (before x ≠ before y) by (apply rank_ne; by rewrite ?elem_of_lru_stack).
    unfold before in *. case_decide; intuition lia.
  Qed.

  Lemma holds_top_hit room trace resident x :
    holds_top room trace resident → x ∈ resident → holds_top room (x :: trace) resident.
  Proof.
    intros [Htop Hsize] [Hx Hrank]%Htop. split.
    - intros y. rewrite top_cons, Htop by lia. naive_solver.
    - by rewrite length_lru_stack_cons, decide_True.
  Qed.

  Lemma holds_top_fill room trace resident x :
    holds_top room trace resident → x ∉ resident → size resident < room →
    holds_top room (x :: trace) ({[x]} ∪ resident).
  Proof.
    intros [Htop Hsize] Hx Hroom. pose proof (rank_le x (lru_stack trace)).
    assert (rank x (lru_stack trace) < room) by lia. split.
    - intros y. rewrite top_cons, elem_of_union, elem_of_singleton, Htop by lia. tauto.
    - rewrite size_union, size_singleton by (by apply disjoint_singleton_l).
      rewrite Htop in Hx. rewrite length_lru_stack_cons, decide_False by tauto. lia.
  Qed.

  (** The page that has been idle longest is the lowest of those that are resident. The page that
      missed comes from lower still, so that one alone sinks out of the top. *)
  Lemma holds_top_evict room trace resident x oldest :
    holds_top room trace resident → x ∉ resident → size resident = room →
    oldest ∈ resident → (∀ y, y ∈ resident → idle_time y trace ≤ idle_time oldest trace) →
    holds_top room (x :: trace) ({[x]} ∪ resident ∖ {[oldest]}).
  Proof.
    intros [Htop Hsize] Hx Hfull Holdest Hidle. pose proof Holdest as [Hused Hwithin]%Htop.
    assert (S (rank oldest (lru_stack trace)) = room) as Hbottom.
    { destruct (rank_onto (room - 1) (lru_stack trace)) as (y & Hy & Hlowest);
        [apply NoDup_lru_stack|lia|].
      enough (rank y (lru_stack trace) ≤ rank oldest (lru_stack trace)) by lia.
      rewrite elem_of_lru_stack in Hy.
      apply (rank_idle_time _ _ _ Hy), Hidle, Htop. split; [done|lia]. }
    assert (¬ rank x (lru_stack trace) < room) as Hbelow.
    { destruct (decide (x ∈ trace)); [rewrite Htop in Hx; tauto|].
      rewrite rank_absent by (by rewrite elem_of_lru_stack). lia. }
    split.
    - intros y.
      rewrite top_cons, elem_of_union, elem_of_difference, !elem_of_singleton, Htop by lia.
      destruct (decide (y = oldest)) as [->|Hne]; [intuition lia|].
      rewrite <-elem_of_lru_stack in Hused. pose proof (rank_ne _ _ _ Hused Hne). intuition lia.
    - rewrite size_union, size_difference, !size_singleton, length_lru_stack_cons
        by (clear -Hx Holdest; set_solver).
      lia.
  Qed.

  Lemma lru_holds_top room trace resident misses :
    lru room trace resident misses → holds_top room trace resident.
  Proof.
    induction 1; eauto using holds_top_hit, holds_top_fill, holds_top_evict.
    split; [set_solver|]. rewrite size_empty. simpl. lia.
  Qed.

  (** The curve counts an access just when its page is not in the top, which is when LRU misses. *)
  Lemma curve_cons group j trace resident misses x :
    0 < group → lru (group * j) trace resident misses →
    curve group j (x :: trace) = (if decide (x ∈ resident) then 0 else 1) + curve group j trace.
  Proof.
    intros Hgroup [Htop _]%lru_holds_top. specialize (Htop x).
    rewrite <-elem_of_lru_stack in Htop.
    cbn [curve]. cbv zeta. f_equal. set (r := rank x (lru_stack trace)) in *.
    assert (j ≤ r / group ↔ ¬ r < group * j) as Hgroups.
    { pose proof (Nat.div_mod_eq r group). pose proof (Nat.mod_upper_bound r group). nia. }
    destruct (decide (x ∈ lru_stack trace)), (decide (r < group * j)); repeat case_decide; tauto.
  Qed.

  Theorem lru_curve group j trace resident misses :
    0 < group → lru (group * j) trace resident misses → misses = curve group j trace.
  Proof.
    intros Hgroup. induction 1 as [|???? Hlru IH|???? Hlru IH|????? Hlru IH]; [done|..].
    all: rewrite (curve_cons _ _ _ _ _ _ Hgroup Hlru), <-IH; by case_decide.
  Qed.

  (** * LRU can run any trace *)

  Lemma longest_idle trace resident :
    resident ≠ ∅ →
    ∃ oldest, oldest ∈ resident ∧ ∀ y, y ∈ resident → idle_time y trace ≤ idle_time oldest trace.
  Proof.
    induction resident as [|x rest _ IH] using set_ind_L; [done|]. intros _.
    destruct (decide (rest = ∅)) as [->|(y & ? & Hy)%IH]; [exists x; set_solver|].
    destruct (decide (idle_time x trace ≤ idle_time y trace)); [exists y; set_solver|].
    exists x. split; [set_solver|]. intros z [->%elem_of_singleton|?%Hy]%elem_of_union; lia.
  Qed.

  (** One of the three rules always applies: a full memory has a page that has been idle longest. *)
  Theorem lru_total room trace : 0 < room → ∃ resident misses, lru room trace resident misses.
  Proof.
    intros Hroom. induction trace as [|x trace (resident & misses & Hlru)].
    { eauto using lru_start. }
    destruct (decide (x ∈ resident)) as [Hhit|Hmiss]; [eauto using lru_hit|].
    destruct (decide (size resident < room)) as [Hspare|Hno_spare]; [eauto using lru_fill|].
    destruct (lru_holds_top _ _ _ _ Hlru) as [_ Hsize].
    assert (size resident = room) as Hfull by lia.
    destruct (longest_idle trace resident) as (oldest & Holdest & Hidle); [|eauto using lru_evict].
    intros ->. rewrite size_empty in Hfull. lia.
  Qed.
End stack_distance.
