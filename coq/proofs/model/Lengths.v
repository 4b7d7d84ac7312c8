(** Library facts that have one name in Coq 8.16 and std++ 1.8, and another in later versions. *)
From Perdure Require Export Options.

Lemma length_of_app {A} (l k : list A) : length (l ++ k) = length l + length k.
Proof. induction l; simpl; lia. Qed.

Lemma length_of_drop {A} (l : list A) n : length (drop n l) = length l - n.
Proof. revert n. induction l; intros []; simpl; auto. Qed.

Lemma length_of_replicate {A} n (a : A) : length (replicate n a) = n.
Proof. induction n; simpl; lia. Qed.

Lemma length_of_insert {A} (l : list A) i a : length (<[i := a]> l) = length l.
Proof. revert i. induction l; intros []; simpl; auto. Qed.
