(** From the words that a boot hands over, to the resource for a whole heap. *)
From Perdure Require Export Medium.

Definition heap_size (L : layout) : nat := S (slots L) + block_count L * block_size L.

Section boot.
  Context (L : layout) (App : application) (first : state App).
  Context `{!logicG (report (operation App)) Σ, !ghost_names}.

  (** The words after the header fall into blocks, and what they hold has persisted. *)
  Lemma blocks_at_power_on (img : contents) h count :
    fits L h → laid_out L img h →
    ([∗ list] x ∈ seq (S (slots L)) (count * block_size L), x ↦ img x ∗ x ⇝ [img x]) ⊢
    blocks_are L App ((λ i, Z.of_nat (S i)) <$> seq 0 count) h h.
  Proof.
    intros Hfits Hh. rewrite /blocks_are. induction count as [|count IH]; [done|].
    rewrite Nat.mul_succ_l seq_app seq_S fmap_app !big_sepL_app IH array_at_power_on.
    iIntros "[$ Hlast]". iApply big_sepL_singleton. set (a := Z.of_nat (S (0 + count))).
    assert (S (slots L) + count * block_size L = start_of L a) as ->.
    { unfold start_of, a. do 2 f_equal. lia. }
    assert (starts_with (h !! a) (img <$> seq (start_of L a) (block_size L))) as Hnode.
    { intros n Hn. apply array_in_prefix_of; [by eapply Hfits|by apply Hh]. }
    iExists _. iSplit; last iApply (array_mono with "Hlast").
    - by rewrite length_fmap_seq.
    - by intros us <-.
  Qed.

  (** The crash invariant names a heap and a header. After a boot, both are durable. *)
  Lemma medium_at_power_on reports img :
    recoverable L App first reports img →
    at_power_on (heap_size L) img reports ⊢ ∃ recent h header s,
      ⌜s ∈ recent ∧ means L h header (shape App s)⌝ ∗
      medium L App first recent h h header (header =.).
  Proof.
    intros (recent & h & header & s & Haccepts & Hrecent & Hfits & Hlaid_out & Hheader & Hmeans).
    assert (length header = S (slots L)) as Hlength.
    { destruct Hmeans as [log stored entries working ts _ Hstored%completes_length Hslots _].
      simpl. lia. }
    apply array_in_seq in Hheader. rewrite Hlength in Hheader.
    rewrite /at_power_on /heap_size seq_app big_sepL_app array_at_power_on Hheader.
    rewrite (blocks_at_power_on img h) //.
    iIntros "(Htold & Hearlier & Hheader & Hblocks)". iExists recent, h, header, s.
    iSplit; [done|]. iExists reports. iFrame "Htold Hearlier Hheader Hblocks".
    iPureIntro. split_and!; [done..|]. intros left <-. eauto.
  Qed.
End boot.
