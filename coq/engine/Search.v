(** Breadth-first search of a graph without cycles. *)
From Perdure Require Export Options.

(** Any function will do: a poor one costs time, and changes no answer. *)
Class hasher := hash : ∀ A : Type, A → positive.

Section merging.
  Context {H : hasher}.

  Definition by_hash {A} (h : A → positive) (l : list A) : gmap positive (list A) :=
    foldr (λ a, partial_alter (λ bucket, Some (a :: default [] bucket)) (h a)) ∅ l.
  Definition buckets {A} (h : A → positive) (l : list A) : list (list A) :=
    (map_to_list (by_hash h l)).*2.

  Definition distinct `{EqDecision A} (l : list A) : list A := buckets (hash A) l ≫= remove_dups.

  (** One entry for each key, with the values of all that had it. *)
  Definition grouped `{EqDecision K, EqDecision V} (l : list (K * list V)) : list (K * list V) :=
    bucket ← buckets (λ entry, hash K entry.1) l;
    match bucket with
    | [_] => bucket
    | _ =>
        (λ k, (k, distinct (filter (λ entry, entry.1 = k) bucket ≫= snd))) <$> remove_dups bucket.*1
    end.
End merging.

Section search.
  Context {H : hasher} {Node Mark Result : Type}.
  Context `{EqDecision Node, EqDecision Mark, EqDecision Result}.
  Context (successors : Node → list Node).

  (** The nodes of [level], and those less than [depth] steps on. *)
  Fixpoint descendants (depth : nat) (level : list Node) : list Node :=
    match depth, level with
    | S depth, _ :: _ => level ++ descendants depth (distinct (level ≫= successors))
    | _, _ => []
    end.

  Context (marks : Node → list Mark) (finish : Node → option (Mark → list Result)).

  Definition with_marks (entry : Node * list Mark) : Node * list Mark :=
    match marks entry.1 with [] => entry | new => (entry.1, distinct (new ++ entry.2)) end.

  (** The results of finishing with each mark that was met on the way. A node carries the
      marks of all the paths to it, so what follows it is searched once, not once a mark. *)
  Fixpoint search (depth : nat) (level : list (Node * list Mark)) : list Result :=
    match depth, level with
    | S depth, _ :: _ =>
        let marked := with_marks <$> level in
        distinct (
          ('(n, met) ← marked; from_option (λ f, met ≫= f) [] (finish n)) ++
          search depth (grouped ('(n, met) ← marked; (., met) <$> successors n)))
    | _, _ => []
    end.
End search.
