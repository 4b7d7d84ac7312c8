(** Where a heap's words are, and the routines that only read them.
<<
      log word | a word for each root | block 1 | block 2 | ...
>>
    A node fills several words of one block, and each persists on its own. *)
From Perdure Require Export Language Shadows.

Record layout := Layout { slots : nat; block_size : nat; block_count : nat }.

Definition log_word : loc := 0.
Definition root_word (slot : nat) : loc := S slot.

Definition counted (vs : list val) : list val := Z.of_nat (length vs) :: vs.
Definition words_of (n : node) : list val := counted (links n) ++ counted (payload n).

Section layout.
  Context (L : layout).

  Definition pool : list node_id := (λ i, Z.of_nat (S i)) <$> seq 0 (block_count L).
  Definition start_of (a : node_id) : loc := S (slots L) + Z.to_nat (a - 1) * block_size L.

  (** A new heap has no log and no roots. Its blocks may hold anything. *)
  Definition formatted (mem : contents) : Prop := ∀ x, x ≤ slots L → mem x = null.

  (** * Reachability *)

  Inductive reaches (links_of : node_id → list node_id) (roots : list node_id) : node_id → Prop :=
    | reaches_root a : a ∈ roots → reaches links_of roots a
    | reaches_link a b : reaches links_of roots a → a ≠ null → b ∈ links_of a → reaches links_of roots b.

  Definition roots_in (mem : contents) : list node_id := mem <$> seq (root_word 0) (slots L).
  Definition links_in (mem : contents) (a : node_id) : list node_id :=
    mem <$> seq (S (start_of a)) (Z.to_nat (mem (start_of a))).

  Definition is_garbage (mem : contents) (a : node_id) : Prop :=
    a ∈ pool ∧ ¬ reaches (links_in mem) (roots_in mem) a.

  (** * Reading *)

  Context {note : Type}.

  Definition load_counted (x : loc) : program note (list val) :=
    count ← load x; load_words (S x) (Z.to_nat count).

  Definition load_node (a : node_id) : program note node :=
    links ← load_counted (start_of a);
    payload ← load_counted (start_of a + S (length links));
    Return (Node payload links).

  (** Coq needs [fuel] to see that a loop ends. The theorems show that there is enough. *)
  Fixpoint load_tree (fuel : nat) (a : node_id) : program note tree :=
    match fuel with
    | S fuel =>
        if decide (a = null) then Return Null else
        n ← load_node a; children ← mapM (load_tree fuel) (links n); Return (Tree (payload n) children)
    | 0 => Return Null
    end.

  Definition load_trees (roots : list node_id) : program note (list tree) :=
    mapM (load_tree (block_count L)) roots.

  Definition without (a : node_id) (blocks : list node_id) : list node_id := filter (λ b, b ≠ a) blocks.

  Fixpoint mark (fuel : nat) (to_visit unmarked : list node_id) : program note (list node_id) :=
    match fuel, filter (λ a, a ∈ unmarked) to_visit with
    | S fuel, a :: others => n ← load_node a; mark fuel (links n ++ others) (without a unmarked)
    | _, _ => Return unmarked
    end.

  (** Section 4.4: the blocks that a walk from the roots does not meet. *)
  Definition collect (roots : list node_id) : program note (list node_id) := mark (block_count L) roots pool.
End layout.
