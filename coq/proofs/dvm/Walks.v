(** The hardware's walk gives a tree's meaning, with or without its caches. *)
From Perdure Require Export Compaction TableLayout.
#[local] Open Scope N_scope.

Lemma descend_stores memory h e t v : stores memory h e t → descend memory h e v = meaning h t v.
Proof.
  revert e t. induction h as [|h IH]; intros e [l|children]; simpl; try by intros ->.
  - by destruct e.
  - destruct e; [done|]. intros Hchildren. apply IH, Hchildren, index_lt.
Qed.

Lemma walk_stores memory root top v :
  stores_space memory root top → walk memory root v = translation_of top v.
Proof.
  intros Hstores. unfold walk, translation_of. by rewrite (descend_stores _ _ _ _ _ Hstores).
Qed.

Lemma walk_ext memory memory' root v :
  (∀ a, memory a = memory' a) → walk memory root v = walk memory' root v.
Proof.
  intros Hsame. unfold walk. case_decide as Hv; [clear Hv|done].
  generalize (Pointer root). generalize 4%nat. intros height.
  induction height as [|h IH]; intros [l|table]; simpl; by rewrite ?Hsame.
Qed.

Lemma through_coherent cache memory a : coherent cache memory → through cache memory a = memory a.
Proof.
  intros Hcoherent. unfold through. destruct (cache a) eqn:Ha; [|done].
  symmetry. by apply Hcoherent.
Qed.

Lemma walk_through cache memory root v :
  coherent cache memory → walk (through cache memory) root v = walk memory root v.
Proof. intros. apply walk_ext. intros. by apply through_coherent. Qed.

Lemma through_bitmap_coherent bitmap walked v :
  bitmap_coherent bitmap walked → through_bitmap bitmap walked v = walked v.
Proof.
  intros Hcoherent. specialize (Hcoherent v). unfold through_bitmap.
  destruct (bitmap v); [done|..]; by rewrite Hcoherent.
Qed.

(** The walk gives the tree's meaning, and each edit changed that as it changed the flat map. *)
Theorem walk_flat memory root edits v :
  stores_space memory root (space_of edits) → v < page_limit →
  walk memory root v = flat_map_of edits v.
Proof. intros Hstores Hv. by rewrite (walk_stores _ _ _ _ Hstores), translation_of_space_of. Qed.

(** A coherent cache, of either kind, only repeats what is behind it. *)
Theorem cached_walk_flat memory root edits cache bitmap v :
  stores_space memory root (space_of edits) → v < page_limit →
  coherent cache memory → bitmap_coherent bitmap (flat_map_of edits) →
  through_bitmap bitmap (walk (through cache memory) root) v = flat_map_of edits v.
Proof.
  intros Hstores Hv Hcache Hbitmap. rewrite <-(through_bitmap_coherent _ _ v Hbitmap).
  unfold through_bitmap. by rewrite walk_through, (walk_flat _ _ edits).
Qed.

(** * Every tree can be stored *)

Lemma memory_of_table_frame tops p path i :
  memory_of tops (table_frame p path, i) = entry_for (tops p) p (i :: path).
Proof. unfold memory_of, table_frame. cbn [fst snd]. by rewrite decode_encode. Qed.

Lemma stores_entry_for tops p h path :
  stores (memory_of tops) h (entry_for (tops p) p path) (subtree (tops p) path).
Proof.
  revert path. induction h as [|h IH]; intros path; unfold entry_for at 1;
    destruct (subtree (tops p) path) as [l|children] eqn:Hpath; try done.
  intros i _. rewrite memory_of_table_frame.
  replace (child children i) with (subtree (tops p) (i :: path)); [apply IH|].
  simpl. by rewrite Hpath.
Qed.

Theorem stores_memory_of tops p : stores_space (memory_of tops) (root_of p) (tops p).
Proof. apply (stores_entry_for tops p 4 []). Qed.
