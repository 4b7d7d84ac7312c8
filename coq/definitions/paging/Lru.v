(** LRU replacement, and the stack by which PATH predicts it (Azimi et al. 2007,
    section 3.2). A trace lists its accesses newest first. *)
From Perdure Require Export Options.

Section lru.
  Context `{Countable A}.
  Implicit Types (x y : A) (trace pages : list A).

  (** What comes before the first [x]. In a trace, the accesses since its last use. *)
  Fixpoint since x pages : list A :=
    match pages with
    | [] => []
    | y :: rest => if decide (y = x) then [] else y :: since x rest
    end.

  (** * The policy, which knows of no stack *)

  Definition idle_time x trace : nat := length (since x trace).

  (** With so much room, the trace leaves these pages resident after so many misses. *)
  Inductive lru (room : nat) : list A → gset A → nat → Prop :=
    | lru_start : lru room [] ∅ 0
    | lru_hit trace resident misses x :
        lru room trace resident misses → x ∈ resident →
        lru room (x :: trace) resident misses
    | lru_fill trace resident misses x :
        lru room trace resident misses → x ∉ resident → size resident < room →
        lru room (x :: trace) ({[x]} ∪ resident) (S misses)
    | lru_evict trace resident misses x oldest :
        lru room trace resident misses → x ∉ resident → size resident = room →
        oldest ∈ resident → (∀ y, y ∈ resident → idle_time y trace ≤ idle_time oldest trace) →
        lru room (x :: trace) ({[x]} ∪ resident ∖ {[oldest]}) (S misses).

  (** * The stack, which knows of no size *)

  Definition to_top x pages : list A := x :: filter (λ y, y ≠ x) pages.
  Definition lru_stack trace : list A := foldr to_top [] trace.
  Definition rank x pages : nat := length (since x pages).

  (** Algorithm 1's histogram at [j], with ranks counted in groups. A first touch
      counts at every [j]. *)
  Fixpoint curve (group j : nat) trace : nat :=
    match trace with
    | [] => 0
    | x :: earlier =>
        let stack := lru_stack earlier in
        (if decide (x ∉ stack ∨ j ≤ rank x stack / group) then 1 else 0) + curve group j earlier
    end.
End lru.
