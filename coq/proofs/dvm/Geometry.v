(** The arithmetic of pages, entries and indexes. *)
From Coq Require Export ZifyN.
From Perdure Require Export PageTables.
#[local] Open Scope N_scope.

#[global] Arguments range : simpl never.
#[global] Arguments tabulate : simpl never.
#[global] Arguments span : simpl never.

Lemma span_0 : span 0 = 1.
Proof. done. Qed.

Lemma span_S h : span (S h) = span h * 512.
Proof. done. Qed.

Lemma span_pos h : 0 < span h.
Proof. induction h; [done|rewrite span_S; lia]. Qed.

(** Entry number [n] of some height covers the page. *)
Definition covers (height : nat) (n : N) (v : page) : Prop :=
  n * span height ≤ v < n * span height + span height.

Lemma covers_div h n v : covers h n v → v / span h = n.
Proof. intros [??]. symmetry. apply (N.div_unique _ _ _ (v - n * span h)); lia. Qed.

Lemma covers_mod h n v : covers h n v → v mod span h = v - n * span h.
Proof. intros [??]. symmetry. apply (N.mod_unique _ _ n); lia. Qed.

Lemma index_lt h v : index h v < 512.
Proof. by apply N.mod_lt. Qed.

(** The quotient by the child's span lies among this entry's 512 children, and the index is its
    place among them. *)
Lemma covers_child h n v : covers (S h) n v → covers h (n * 512 + index h v) v.
Proof.
  unfold covers, index. rewrite span_S. intros [Hlow Hhigh]. pose proof (span_pos h) as Hpos.
  assert (n * 512 ≤ v / span h) as Hfrom by (apply N.div_le_lower_bound; lia).
  assert (v / span h < n * 512 + 512) as Hto by (apply N.div_lt_upper_bound; lia).
  assert (n * 512 + (v / span h) mod 512 = v / span h) as ->.
  { revert Hfrom Hto. generalize (v / span h). clear. lia. }
  pose proof (N.div_mod' v (span h)) as Hsum.
  assert (v mod span h < span h) as Hrest by (apply N.mod_lt; lia).
  revert Hsum Hrest. generalize (v / span h), (v mod span h). clear. lia.
Qed.

Lemma covers_top v : v < page_limit → covers 3 (index 3 v) v.
Proof.
  unfold page_limit. intros Hv. apply (covers_child 3 0).
  unfold covers. rewrite (span_S 3). lia.
Qed.

Lemma elem_of_range start count i : i ∈ range start count ↔ start ≤ i < start + count.
Proof.
  unfold range. rewrite elem_of_list_fmap. setoid_rewrite elem_of_seq. split.
  - intros (k & -> & ?). lia.
  - intros. exists (N.to_nat (i - start)). lia.
Qed.

Lemma NoDup_range start count : NoDup (range start count).
Proof. apply NoDup_fmap_2; [intros ??; lia|apply NoDup_seq]. Qed.

Lemma child_tabulate f i : i < 512 → child (tabulate f) i = f i.
Proof.
  intros. unfold child, tabulate, range.
  rewrite nth_lookup, !list_lookup_fmap, lookup_seq_lt by lia.
  cbn [fmap option_fmap option_map from_option id]. f_equal. lia.
Qed.

Lemma child_nil i : child [] i = End Absent.
Proof. unfold child. by destruct (N.to_nat i). Qed.

Lemma field_replicate r i : i < 512 → field (replicate 16 r) i = r.
Proof. intros. unfold field. by rewrite nth_lookup, lookup_replicate_2 by lia. Qed.
