(** The routines of HeapLayout.v read what the heap holds. *)
From Perdure Require Export Denotation Inspection.

Implicit Types (h : heap) (a b : node_id).

Section reading.
  Context (L : layout).

  Lemma null_not_in_pool : null ∉ pool L.
  Proof. intros (i & ? & _)%elem_of_list_fmap. unfold null in *. lia. Qed.

  Definition fits h : Prop :=
    ∀ a n, h !! a = Some n → a ∈ pool L ∧ length (words_of n) ≤ block_size L.
  Definition laid_out (mem : contents) h : Prop :=
    ∀ a n, h !! a = Some n → array_in mem (start_of L a) (words_of n).

  Lemma fits_mono h h' : h' ⊆ h → fits h → fits h'.
  Proof. intros ? Hfits a n ?. by eapply Hfits, lookup_weaken. Qed.

  Lemma fits_not_null h a : fits h → is_Some (h !! a) → a ≠ null.
  Proof. intros Hfits [n [? _]%Hfits] ->. by apply null_not_in_pool. Qed.

  Lemma pool_distinct : NoDup (pool L).
  Proof. apply NoDup_fmap_2, NoDup_seq. intros ??. lia. Qed.

  (** So [block_count L] is enough fuel for any walk. *)
  Lemma fits_shallow h a t : fits h → denotes h a t → shallow h (block_count L) a.
  Proof.
    intros Hfits. apply (denotes_shallow _ _ (pool L) h); [done|by intros b [n []%Hfits]|].
    unfold pool. by rewrite length_fmap_seq.
  Qed.

  Context {note : Type} (φ : contents → Prop).
  Notation inspects := (inspects (note := note) φ).

  Lemma inspects_load_counted x vs :
    (∀ mem, φ mem → array_in mem x (counted vs)) → inspects (load_counted x) (vs =.).
  Proof.
    intros Hvs. eapply inspects_bind; [apply inspects_load, Hvs|].
    rewrite Nat2Z.id. apply inspects_load_words, Hvs.
  Qed.

  Context h (Hh : ∀ mem, φ mem → laid_out mem h) (Hfits : fits h).

  Lemma inspects_load_node a n : h !! a = Some n → inspects (load_node L a) (n =.).
  Proof using Hh.
    intros Hn.
    pose proof (λ mem Hmem, proj1 (array_in_app _ _ _ _) (Hh mem Hmem a n Hn)) as Hwords.
    eapply inspects_bind; [apply (inspects_load_counted _ (links n)), Hwords|].
    eapply inspects_bind; [apply (inspects_load_counted _ (payload n)), Hwords|].
    by destruct n.
  Qed.

  Lemma inspects_load_tree fuel a t :
    shallow h fuel a → denotes h a t → inspects (load_tree L fuel a) (t =.).
  Proof using Hh.
    revert a t. induction fuel as [|fuel IH]; intros a t Hshallow Ht.
    { destruct Ht; [done|by destruct Hshallow]. }
    destruct Ht as [|a n ts Hnonnull Hn Hts]; [done|].
    cbn [load_tree]. rewrite decide_False by done.
    eapply inspects_bind; [by apply inspects_load_node|].
    apply (inspects_bind _ _ _ ts); [|done].
    apply inspects_mapM, (Forall2_impl_l _ _ _ _ Hts). intros b child Hlink.
    apply IH, (shallow_links _ _ a); [done..|]. unfold links_of. by rewrite Hn.
  Qed.

  Lemma inspects_load_trees roots ts :
    Forall2 (denotes h) roots ts → inspects (load_trees L roots) (ts =.).
  Proof using Hh Hfits.
    intros Hts. apply inspects_mapM, (Forall2_impl _ _ _ _ Hts).
    eauto using inspects_load_tree, fits_shallow.
  Qed.
End reading.
