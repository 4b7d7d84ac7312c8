(** The laws of [knows] and [fenced], which do not depend on the machine. *)
From iris.proofmode Require Export proofmode.
From Perdure Require Export Assertions.

Section modalities.
  Context `{!logicG note Σ, !ghost_names}.
  Implicit Types (φ ψ : contents → Prop) (P Q : iProp Σ).

  Lemma words_are_mono now now' (images images' : contents → Prop) :
    (∀ x, now' x = now x) → (∀ img, images' img → images img) →
    words_are now images ⊢ words_are now' images'.
  Proof.
    iIntros (Hnow ?) "(%values & %survivors & Hvalues & Hsurvivors & % & %)".
    iExists values, survivors. iFrame "Hvalues Hsurvivors". iPureIntro.
    split; intros; rewrite ?Hnow; eauto.
  Qed.

  (** A store changes the word's value, and adds the new value to its survivors. *)
  Lemma words_are_write now now' (images images' : contents → Prop) x v0 vs v :
    (∀ y, now' y = if decide (x = y) then v else now y) →
    (∀ img, images' img → ∃ old, images old ∧ ∀ y, img y = old y ∨ y = x ∧ img y = v) →
    words_are now images -∗ x ↦ v0 -∗ x ⇝ vs ==∗ words_are now' images' ∗ x ↦ v ∗ x ⇝ (v :: vs).
  Proof.
    iIntros (Hnow Himages) "(%values & %survivors & Hvalues & Hsurvivors & %Hseen & %Hfits) Hx Hvs".
    iDestruct (ghost_map_lookup with "Hsurvivors Hvs") as %Hvs.
    iMod (ghost_map_update v with "Hvalues Hx") as "[Hvalues $]".
    iMod (ghost_map_update (v :: vs) with "Hsurvivors Hvs") as "[Hsurvivors $]".
    iExists _, _. iFrame "Hvalues Hsurvivors". iPureIntro. split.
    { intros y u. rewrite Hnow lookup_insert_Some. case_decide; naive_solver. }
    intros y us img Hy (old & Hold & Himg)%Himages.
    apply lookup_insert_Some in Hy as [[<- <-]|[Hother Hy]].
    - (* The word that was stored holds an old survivor, or [v]. *)
      destruct (Himg x) as [->|[_ ->]]; [right; by eapply Hfits|left].
    - (* Any other is as it was. *)
      destruct (Himg y) as [->|[-> _]]; [by eapply Hfits|done].
  Qed.

  (** * [knows] *)

  Lemma knows_points_to x v : x ↦ v ⊢ knows Now (λ mem, mem x = v).
  Proof.
    iIntros "Hx" (now images) "(%values & %survivors & Hvalues & _ & % & _)".
    iDestruct (ghost_map_lookup with "Hvalues Hx") as %?. iPureIntro. intros ? ->. auto.
  Qed.

  Lemma knows_persists_as x vs : x ⇝ vs ⊢ knows AtCrash (λ img, img x ∈ vs).
  Proof.
    iIntros "Hx" (now images) "(%values & %survivors & _ & Hsurvivors & _ & %)".
    iDestruct (ghost_map_lookup with "Hsurvivors Hx") as %?. eauto.
  Qed.

  Lemma knows_intro w φ : (∀ img, φ img) → ⊢ knows w φ.
  Proof. iIntros (? now images) "_". auto. Qed.

  Lemma knows_mono w φ ψ : (∀ img, φ img → ψ img) → knows w φ ⊢ knows w ψ.
  Proof.
    iIntros (Hweaker) "Hφ". iIntros (now images) "Hwords".
    iDestruct ("Hφ" with "Hwords") as %Hφ. auto.
  Qed.

  (** Knowledge uses nothing up, so each instance may draw on all the resources. *)
  Lemma knows_forall {I} w (C : I → Prop) (φ : I → contents → Prop) :
    (∀ i, ⌜C i⌝ → knows w (φ i)) ⊢ knows w (λ img, ∀ i, C i → φ i img)%type.
  Proof.
    iIntros "Hall" (now images) "Hwords". iIntros (img ? i Hi).
    iDestruct ("Hall" $! i Hi with "Hwords") as %?. auto.
  Qed.

  Lemma knows_both w φ ψ (χ : contents → Prop) :
    (∀ img, φ img → ψ img → χ img) → knows w φ -∗ knows w ψ -∗ knows w χ.
  Proof.
    iIntros (?) "Hφ Hψ". iIntros (now images) "Hwords".
    iDestruct ("Hφ" with "Hwords") as %?. iDestruct ("Hψ" with "Hwords") as %?. auto.
  Qed.

  (** * [fenced] *)

  Lemma fenced_intro P : P ⊢ fenced P.
  Proof. by iIntros "$" (now) "$". Qed.

  Lemma fenced_wand P Q : fenced P -∗ (P -∗ Q) -∗ fenced Q.
  Proof.
    iIntros "HP HPQ" (now) "Hwords". iMod ("HP" with "Hwords") as "[$ HP]". by iApply "HPQ".
  Qed.

  Lemma fenced_sep P Q : fenced P -∗ fenced Q -∗ fenced (P ∗ Q).
  Proof.
    iIntros "HP HQ" (now) "Hwords".
    iMod ("HP" with "Hwords") as "[Hwords $]". by iMod ("HQ" with "Hwords") as "[$ $]".
  Qed.

  Lemma fenced_big_sepL {T} (l : list T) (Φ : T → iProp Σ) :
    ([∗ list] a ∈ l, fenced (Φ a)) ⊢ fenced ([∗ list] a ∈ l, Φ a).
  Proof.
    induction l as [|a l IH]; simpl; [apply fenced_intro|].
    rewrite IH. iIntros "[Ha Hl]". iApply (fenced_sep with "Ha Hl").
  Qed.

  (** In the next epoch, a word can persist only as what it now holds. *)
  Lemma fenced_word x v vs : x ↦ v -∗ x ⇝ vs -∗ fenced (x ↦ v ∗ x ⇝ [v]).
  Proof.
    iIntros "Hx Hvs" (now) "(%values & %survivors & Hvalues & Hsurvivors & %Hnow & %Hfits)".
    iDestruct (ghost_map_lookup with "Hvalues Hx") as %Hx%Hnow.
    iMod (ghost_map_update [v] with "Hsurvivors Hvs") as "[Hsurvivors $]". iFrame "Hx".
    iExists _, _. iFrame "Hvalues Hsurvivors". iPureIntro. split; [done|].
    intros y us img [[<- <-]|[_ ?]]%lookup_insert_Some Himg; [|by eapply Hfits].
    rewrite Himg Hx. left.
  Qed.
End modalities.

#[global] Typeclasses Opaque knows fenced words_are.
