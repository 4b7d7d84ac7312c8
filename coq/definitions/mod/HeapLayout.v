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
    | reaches_link a b :
        reaches links_of roots a → a ≠ null → b ∈ links_of a → reaches links_of roots b.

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
        n ← load_node a;
        children ← mapM (load_tree fuel) (links n);
        Return (Tree (payload n) children)
    | 0 => Return Null
    end.

  Definition load_trees (roots : list node_id) : program note (list tree) :=
    mapM (load_tree (block_count L)) roots.

  (** * Reference counts (section 4.4), which are kept in DRAM *)

  Fixpoint fold_over {A B} (f : A → B → program note A) (start : A) (items : list B)
      : program note A :=
    match items with
    | [] => Return start
    | item :: items => result ← f start item; fold_over f result items
    end.

  Definition changed_by (change : Z) (a : node_id) (counts : node_id → Z) : node_id → Z :=
    λ b, if decide (b = a) then (counts b + change)%Z else counts b.

  (** Adds a reference to [a], or takes one away. With its first reference a node takes
      hold of what it links to, and with its last it lets go. *)
  Fixpoint adjust (change : Z) (fuel : nat) (counts : node_id → Z) (a : node_id)
      : program note (node_id → Z) :=
    match fuel with
    | S fuel =>
        if decide (a = null) then Return counts else
        if decide (0 < counts a ↔ 0 < counts a + change)%Z
        then Return (changed_by change a counts) else
        n ← load_node a;
        fold_over (adjust change fuel) (changed_by change a counts) (links n)
    | 0 => Return counts
    end.

  (** The new roots are held before the old are dropped, so a node that they share never
      reaches 0. *)
  Definition recount (counts : node_id → Z) (old new : list node_id) : program note (node_id → Z) :=
    counts ← fold_over (adjust 1 (block_count L)) counts new;
    fold_over (adjust (-1) (block_count L)) counts old.

  Definition uncounted (counts : node_id → Z) : list node_id := filter (λ a, counts a ≤ 0)%Z pool.
End layout.
