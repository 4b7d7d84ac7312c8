(** Publishing by a flag is crash-safe. docs/tutorials/crash-logic.md walks through this proof. *)
From Perdure Require Export Publisher.
From Perdure Require Import Adequacy.

Section proof.
  Context `{!logicG val Σ, !ghost_names}.
  Notation wp := (wp published).
  #[local] Open Scope Z_scope.

  (** To show the invariant, try each pair of values that may survive. *)
  Lemma two_words (φ : contents → Prop) ds fs :
    (∀ img, img data ∈ ds → img flag ∈ fs → φ img) → data ⇝ ds -∗ flag ⇝ fs -∗ knows AtCrash φ.
  Proof.
    iIntros (Hpairs) "Hds Hfs". rewrite !knows_persists_as.
    by iApply (knows_both with "Hds Hfs").
  Qed.

  Definition is_published : iProp Σ :=
    ∃ raised, ⌜raised ≠ 0⌝ ∗ data ↦ 42 ∗ data ⇝ [42] ∗ flag ⇝ [raised] ∗ earlier no_image.

  Lemma publish_data_spec old :
    has_told [] -∗ earlier no_image -∗ data ↦ old -∗ data ⇝ [old] -∗ flag ↦ 0 -∗ flag ⇝ [0] -∗
    wp (publish_data Ofence) (λ _, has_told [] ∗ is_published).
  Proof.
    iIntros "Htold Hearlier Hdata Hds Hflag Hfs". rewrite /publish_data.

    (* The flag is down in every image, so the data may be anything. *)
    iApply wp_bind. iApply (wp_write with "Hdata Hds"). iIntros "Hdata Hds". iSplit.
    { iExists []. iFrame "Htold". iApply (two_words with "Hds Hfs").
      by intros img _ Hdown%elem_of_list_singleton. }

    (* From here on, an image of the current epoch has the data. *)
    iApply wp_bind.
    iApply (wp_ofence _ _ (λ _, True%type) ((data ↦ 42 ∗ data ⇝ [42]) ∗ flag ⇝ [0])
      with "Hearlier [Hdata Hds Hfs]"); [done| |].
    { iSplit; [by iApply knows_intro|]. iApply (fenced_sep with "[Hdata Hds]").
      - iApply (fenced_word with "Hdata Hds").
      - by iApply fenced_intro. }
    iIntros "Hearlier [[Hdata Hds] Hfs]".

    (* So the flag may be up or down. *)
    iApply wp_bind. iApply (wp_write with "Hflag Hfs"). iIntros "Hflag Hfs". iSplit.
    { iExists []. iFrame "Htold". iApply (two_words with "Hds Hfs").
      by intros img Hthere%elem_of_list_singleton _. }

    (* Now it is up, and no crash can go back to an earlier epoch. *)
    iApply (wp_dfence with "Hearlier [Hflag Hfs]"); [iApply (fenced_word with "Hflag Hfs")|].
    iIntros "Hearlier [_ Hfs]". iFrame "Htold". iExists 1. by iFrame "Hdata Hds Hfs Hearlier".
  Qed.

  (** Whichever way the flag is found, the data is published before anything is told. *)
  Lemma publisher_spec notes img :
    published notes img → at_power_on 2 img notes ⊢ wp (publisher Ofence ()) (λ _, True).
  Proof.
    iIntros ([Hvouches Hdurable Hright]) "(Htold & Hearlier & [Hdata Hds] & [Hflag Hfs] & _)".
    rewrite /publisher. iApply wp_bind. iApply (wp_load _ flag with "Hflag"). iIntros "Hflag".
    iApply (wp_seq _ _ _ (λ _, has_told notes ∗ is_published)%I with "[-]").
    { case_decide as Hraised.
      - (* The flag is down, so nothing has been told yet. *)
        assert (notes = []) as -> by (destruct notes; [|destruct Hdurable]; done).
        rewrite Hraised. iApply (publish_data_spec with "Htold Hearlier Hdata Hds Hflag Hfs").
      - (* It is up, and vouches for the data. *)
        iApply wp_return. rewrite Hvouches //. iFrame "Htold".
        iExists _. by iFrame "Hdata Hds Hfs Hearlier". }
    iIntros (_) "(Htold & %raised & %Hraised & Hdata & Hds & Hfs & Hearlier)".

    (* Every image now has the flag up and the data there, so 42 may be told. *)
    iApply wp_bind. iApply (wp_load with "Hdata"). iIntros "_".
    iApply (wp_tell with "Htold Hearlier"); [done|]. iSplit; [|by auto].
    iApply (two_words with "Hds Hfs").
    intros img' Hthere%elem_of_list_singleton <-%elem_of_list_singleton.
    split; [done..|]. apply Forall_app. auto.
  Qed.
End proof.

Theorem publisher_provable : provable (publisher Ofence) published (λ _ _ _, True).
Proof.
  split.
  - intros notes img img' Heq [Hvouches Hdurable Hright]. split; by rewrite ?Heq.
  - exists 2. iIntros (Σ G names [] notes img Hpublished) "Hboot".
    iApply (wp_wand with "[Hboot]"); [by iApply publisher_spec|].
    iIntros (_) "_". by iApply knows_intro.
Qed.
