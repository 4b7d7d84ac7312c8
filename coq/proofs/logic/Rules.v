(** The rules of the logic, one for each instruction.

    Each rule opens [machine_is], takes the step, and closes it again. For that it needs four
    facts of the new state, which EpochSteps.v supplies: it is [solo], its images are safe, those
    of earlier epochs satisfy [earlier], and those of this epoch fit the points-to assertions. *)
From Perdure Require Export Modalities.
From Perdure Require Import EpochSteps Runs.

Section rules.
  Context `{!logicG note Σ, !ghost_names} (safe : list note → contents → Prop).
  Implicit Types φ ψ : contents → Prop.
  Notation wp := (wp safe).
  #[local] Typeclasses Transparent knows fenced.

  (** * Structure *)

  Lemma after_action_wand a P Q : after_action safe a P -∗ (P -∗ Q) -∗ after_action safe a Q.
  Proof.
    iIntros "HP HPQ" (base m notes) "Henabled Hm".
    iMod ("HP" with "Henabled Hm") as "[$ HP]". by iApply "HPQ".
  Qed.

  Lemma wp_wand {A} (p : program note A) Ψ Φ : wp p Ψ -∗ (∀ a, Ψ a -∗ Φ a) -∗ wp p Φ.
  Proof.
    induction p as [a|x k IH|x v k IH|f k IH|k IH|n k IH]; iIntros "Hp HΦ"; simpl.
    - by iApply "HΦ".
    - iIntros (v). iApply (after_action_wand with "Hp"). iIntros "Hk". iApply (IH with "Hk HΦ").
    - iApply (after_action_wand with "Hp"). iIntros "Hk". iApply (IH with "Hk HΦ").
    - iApply (after_action_wand with "Hp"). iIntros "Hk". iApply (IH with "Hk HΦ").
    - iIntros (i). iApply (IH with "Hp HΦ").
    - iIntros (base m notes) "Hm". iMod ("Hp" with "Hm") as "[$ Hk]". iApply (IH with "Hk HΦ").
  Qed.

  Lemma wp_bind {A B} (p : program note A) (next : A → program note B) Φ :
    wp p (λ a, wp (next a) Φ) ⊢ wp (p ≫= next) Φ.
  Proof.
    induction p as [a|x k IH|x v k IH|f k IH|k IH|n k IH]; simpl; rewrite /after_action;
      [done|repeat (apply IH || f_equiv)..].
  Qed.

  Lemma wp_seq {A B} (p : program note A) (next : A → program note B) Ψ Φ :
    wp p Ψ -∗ (∀ a, Ψ a -∗ wp (next a) Φ) -∗ wp (p ≫= next) Φ.
  Proof. iIntros "Hp Hnext". iApply wp_bind. iApply (wp_wand with "Hp Hnext"). Qed.

  Lemma wp_return {A} (a : A) Φ : Φ a ⊢ wp (Return a) Φ.
  Proof. done. Qed.

  Lemma wp_pick Φ : (∀ i, Φ i) ⊢ wp pick Φ.
  Proof. done. Qed.

  (** * Steps that neither store nor end an epoch *)

  (** Such a step can only take images away, so all that held of them still holds. *)
  Lemma machine_is_unmoved base m m' notes :
    (solo base m → reachable (booted base) m' ∧ stores_nothing m m' ∧
       ordered (core_of m' the_thread) = ordered (core_of m the_thread)) →
    machine_is safe base m notes ⊢ machine_is safe base m' notes.
  Proof.
    iIntros (Hunmoved) "(%φ & %Hsolo & %Hsafe & %Hφ & Hwords & Hrest)".
    destruct (Hunmoved Hsolo) as (Hreachable & Hstep & Hsame_epoch).
    iExists φ. iFrame "Hrest".
    iSplit. { iPureIntro. by eapply stores_nothing_solo. }
    iSplit. { iPureIntro. intros img Himg. by eapply Hsafe, stores_nothing_some_epoch. }
    iSplit. { iPureIntro. intros img Himg. by eapply Hφ, stores_nothing_earlier_epoch. }
    iApply (words_are_mono with "Hwords").
    - by apply stores_nothing_read.
    - by apply stores_nothing_this_epoch.
  Qed.

  Lemma machine_is_hardware base m l notes :
    of_hardware l → enabled (booted base) m l →
    machine_is safe base m notes ⊢ machine_is safe base (next (booted base) m l) notes.
  Proof.
    intros. apply machine_is_unmoved. intros Hsolo.
    split; [by apply reachable_next; [apply Hsolo|]|by apply hardware_stores_nothing].
  Qed.

  Lemma after_action_unmoved a P :
    match a with Read _ _ | Fence Mfence => True | _ => False end → P ⊢ after_action safe a P.
  Proof.
    iIntros (Ha) "$". iIntros (base m notes Henabled) "Hm !>".
    iApply (machine_is_unmoved with "Hm"). intros Hsolo. split_and!.
    - by apply reachable_next; [apply Hsolo|].
    - apply act_stores_nothing; [done|by destruct a].
    - by apply act_keeps_epoch.
  Qed.

  Lemma machine_is_knows base m notes φ :
    machine_is safe base m notes -∗ knows Now φ -∗ ⌜φ (read (booted base) m the_thread)⌝.
  Proof. iIntros "(% & _ & _ & _ & Hwords & _) Hφ". iDestruct ("Hφ" with "Hwords") as %?. auto. Qed.

  Lemma wp_load_known x v Φ : knows Now (λ mem, mem x = v) ∧ Φ v ⊢ wp (load x) Φ.
  Proof.
    iIntros "HΦ" (u base m notes Hu) "Hm". iAssert ⌜u = v⌝%I as %->.
    { iDestruct "HΦ" as "[Hx _]". iDestruct (machine_is_knows with "Hm Hx") as %<-. done. }
    iDestruct "HΦ" as "[_ HΦ]". by iApply (after_action_unmoved (Read x v) with "HΦ [//] Hm").
  Qed.

  Lemma wp_load x v Φ : x ↦ v -∗ (x ↦ v -∗ Φ v) -∗ wp (load x) Φ.
  Proof.
    iIntros "Hx HΦ". iApply (wp_load_known x v). iSplit; [by iApply knows_points_to|by iApply "HΦ"].
  Qed.

  (** An mfence orders nothing in persistent memory. *)
  Lemma wp_mfence Φ : Φ () ⊢ wp (barrier Mfence) Φ.
  Proof. by apply after_action_unmoved. Qed.

  (** * Stores *)

  (** The crash invariant holds of every image of this epoch. *)
  Definition guarded : iProp Σ := ∃ notes, has_told notes ∗ knows AtCrash (safe notes).

  (** A store adds images to this epoch only, and the caller shows that those are safe. *)
  Lemma wp_write x v0 vs v Φ :
    x ↦ v0 -∗ x ⇝ vs -∗ (x ↦ v -∗ x ⇝ (v :: vs) -∗ guarded ∧ Φ ()) -∗ wp (write x v) Φ.
  Proof.
    iIntros "Hx Hvs HΦ" (base m notes _).
    iIntros "(%φ & %Hsolo & %Hsafe & %Hφ & Hwords & Hnotes & Hearlier)".
    iMod (words_are_write with "Hwords Hx Hvs") as "(Hwords & Hx & Hvs)".
    { apply (write_read base m x v). }
    { apply (write_this_epoch base m x v). }
    iSpecialize ("HΦ" with "Hx Hvs"). set (m' := next _ _ _).
    iAssert ⌜∀ img, in_this_epoch base m' img → safe notes img⌝%I as %Hstill_safe.
    { iDestruct "HΦ" as "[(%notes' & Htold & Hsafe) _]".
      iDestruct (ghost_var_agree with "Hnotes Htold") as %<-. iApply ("Hsafe" with "Hwords"). }
    iDestruct "HΦ" as "[_ $]". iExists φ. iFrame "Hwords Hnotes Hearlier". iPureIntro. split_and!.
    - by apply write_solo.
    - intros img [Hthis|Hearlier%write_earlier_epoch]; auto.
    - intros img Hearlier%write_earlier_epoch. auto.
  Qed.

  (** * Fences *)

  (** What an ofence and a dfence have in common. The new epoch has one image, which is what loads
      see, and that is just the situation in which [fenced P] gives up [P]. *)
  Lemma after_fence f φ ψ P base m notes :
    f ≠ Mfence → enabled (booted base) m (Act the_thread (Fence f)) →
    (solo base m → ∀ img,
       in_earlier_epoch base (next (booted base) m (Act the_thread (Fence f))) img → ψ img) →
    machine_is safe base m notes -∗ earlier φ -∗ fenced P ==∗
    machine_is safe base (next (booted base) m (Act the_thread (Fence f))) notes ∗ earlier ψ ∗ P.
  Proof.
    iIntros (Hf Henabled Hψ) "(%φ' & %Hsolo & %Hsafe & _ & Hwords & Hnotes & Hearlier) Hφ HP".
    pose proof (act_stores_nothing base m (Fence f) Hsolo I) as Hstep.
    pose proof (solo_reachable _ _ Hsolo) as Hreachable.
    iMod (ghost_var_update_halves ψ with "Hearlier Hφ") as "[Hearlier Hψ]".
    iMod ("HP" $! (read (booted base) m the_thread) with "[Hwords]") as "[Hwords HP]".
    { iApply (words_are_mono with "Hwords"); [done|]. intros img. by apply now_in_this_epoch. }
    iModIntro. iSplitR "Hψ HP"; [|by iFrame].

    iExists ψ. iFrame "Hnotes Hearlier".
    iSplit. { iPureIntro. by eapply stores_nothing_solo, reachable_next. }
    iSplit. { iPureIntro. intros img Himg. by eapply Hsafe, stores_nothing_some_epoch. }
    iSplit. { by auto. }
    iApply (words_are_mono with "Hwords").
    - by apply stores_nothing_read.
    - intros img. exact (fence_this_epoch base m f img Hsolo Hf).
  Qed.

  (** This epoch joins the earlier ones, so [ψ] must hold of its images as well as theirs. *)
  Lemma wp_ofence φ ψ P Φ :
    (∀ img, φ img → ψ img) →
    earlier φ -∗ knows AtCrash ψ ∧ fenced P -∗ (earlier ψ -∗ P -∗ Φ ()) -∗ wp (barrier Ofence) Φ.
  Proof.
    iIntros (Hweaker) "Hφ HP HΦ". iIntros (base m notes Henabled) "Hm".
    iAssert ⌜∀ img, in_some_epoch base m img → ψ img⌝%I as %Hψ.
    { iDestruct "Hm" as "(%φ' & _ & _ & %Hφ & Hwords & _ & Hearlier)".
      iDestruct (ghost_var_agree with "Hearlier Hφ") as %->.
      iDestruct "HP" as "[Hψ _]". iDestruct ("Hψ" with "Hwords") as %Hthis_epoch.
      iPureIntro. intros img [Hthis|Hearlier]; auto. }
    iDestruct "HP" as "[_ HP]".
    iMod (after_fence Ofence φ ψ with "Hm Hφ HP") as "($ & Hψ & HP)"; [done..| |].
    { intros Hsolo img Himg.
      pose proof (act_stores_nothing base m (Fence Ofence) Hsolo I) as Hstep.
      apply Hψ, (stores_nothing_some_epoch _ _ _ Hstep). by right. }
    by iApply ("HΦ" with "Hψ HP").
  Qed.

  (** No crash can fall in an earlier epoch any more. *)
  Lemma wp_dfence φ P Φ :
    earlier φ -∗ fenced P -∗ (earlier no_image -∗ P -∗ Φ ()) -∗ wp (barrier Dfence) Φ.
  Proof.
    iIntros "Hφ HP HΦ" (base m notes Henabled) "Hm".
    iMod (after_fence Dfence φ no_image with "Hm Hφ HP") as "($ & Hψ & HP)"; [done..| |].
    { intros Hsolo img. by apply dfence_earlier_epoch. }
    by iApply ("HΦ" with "Hψ HP").
  Qed.

  (** * Notes *)

  (** What is told must be true of every image, in whichever epoch. *)
  Lemma wp_tell notes n φ Φ :
    (∀ img, φ img → safe (notes ++ [n]) img) →
    has_told notes -∗ earlier φ -∗
    knows AtCrash (safe (notes ++ [n])) ∧ (has_told (notes ++ [n]) -∗ earlier φ -∗ Φ ()) -∗
    wp (tell n) Φ.
  Proof.
    iIntros (Hφ_safe) "Htold Hφ HΦ".
    iIntros (base m notes') "(%φ' & %Hsolo & _ & %Hφ & Hwords & Hnotes & Hearlier)".
    iDestruct (ghost_var_agree with "Hnotes Htold") as %->.
    iDestruct (ghost_var_agree with "Hearlier Hφ") as %->.
    iAssert ⌜∀ img, in_this_epoch base m img → safe (notes ++ [n]) img⌝%I as %Hthis_safe.
    { iDestruct "HΦ" as "[Hsafe _]". iApply ("Hsafe" with "Hwords"). }
    iMod (ghost_var_update_halves (notes ++ [n]) with "Hnotes Htold") as "[Hnotes Htold]".
    iDestruct "HΦ" as "[_ HΦ]". iDestruct ("HΦ" with "Htold Hφ") as "$".
    iExists φ. iFrame "Hwords Hnotes Hearlier". iPureIntro. split_and!; [done| |done].
    intros img [Hthis|Hearlier]; auto.
  Qed.
End rules.

#[global] Arguments wp : simpl never.
#[global] Typeclasses Opaque wp.
