(** Runs of words, and routines that only read: the library that larger proofs build on. *)
From Perdure Require Export Rules Inspection.

Section arrays.
  Context `{!logicG note Σ, !ghost_names} (safe : list note → contents → Prop).
  Implicit Types (vs us : list val) (P Q : list val → Prop).
  Notation wp := (wp safe).

  (** Each load finds the value that [φ] fixes, and knowing [φ] uses nothing up. *)
  Lemma wp_inspect {A} φ (p : program note A) (post : A → Prop) Φ :
    inspects φ p post → knows Now φ ∧ (∀ a, ⌜post a⌝ -∗ Φ a) ⊢ wp p Φ.
  Proof.
    induction p as [a|x k IH| | | |]; simpl; try done.
    - iIntros (Hpost) "[_ HΦ]". iApply wp_return. by iApply "HΦ".
    - iIntros ((v & Hv & Hk)) "HΦ".
      iApply (wp_bind safe (load x) k). iApply (wp_load_known _ x v). iSplit.
      + iDestruct "HΦ" as "[Hφ _]". by iApply (knows_mono with "Hφ").
      + by iApply IH.
  Qed.

  Fixpoint cells (x : loc) (vs : list val) (survivors : list (list val)) : iProp Σ :=
    match vs, survivors with
    | [], [] => emp
    | v :: vs, c :: survivors => ⌜v ∈ c⌝ ∗ x ↦ v ∗ x ⇝ c ∗ cells (S x) vs survivors
    | _, _ => False
    end.

  (** The words from [x] hold [vs]. What a crash in this epoch leaves in them satisfies [P]. *)
  Definition array (x : loc) vs P : iProp Σ :=
    ∃ survivors, cells x vs survivors ∗ ⌜∀ us, Forall2 (∈) us survivors → P us⌝.

  Lemma array_mono x vs P Q : (∀ us, P us → Q us) → array x vs P ⊢ array x vs Q.
  Proof. iIntros (?) "(%cs & Hcells & %)". iExists cs. auto. Qed.

  Lemma array_nil x : ⊢ array x [] ([] =.).
  Proof. iExists []. iSplit; [done|]. by iIntros (us ->%Forall2_nil_inv_r). Qed.

  Lemma array_cons x v vs :
    x ↦ v -∗ x ⇝ [v] -∗ array (S x) vs (vs =.) -∗ array x (v :: vs) (v :: vs =.).
  Proof.
    iIntros "Hx Hv (%cs & Hcells & %Hsettled)".
    iExists ([v] :: cs). simpl. iFrame "Hx Hv Hcells". iPureIntro. split; [left|].
    intros us (u & us' & Hu & Hus' & ->)%Forall2_cons_inv_r.
    apply elem_of_list_singleton in Hu as ->. by apply Hsettled in Hus' as ->.
  Qed.

  Lemma array_at_power_on (img : contents) x count :
    ([∗ list] y ∈ seq x count, y ↦ img y ∗ y ⇝ [img y]) ⊢
    array x (img <$> seq x count) (img <$> seq x count =.).
  Proof.
    revert x. induction count as [|count IH]; intros x; simpl; [iIntros "_"; iApply array_nil|].
    rewrite IH. iIntros "[[Hx Hv] Hrest]". iApply (array_cons with "Hx Hv Hrest").
  Qed.

  (** A fence leaves each word with one survivor: the value that it holds. *)
  Lemma array_fenced x vs P : array x vs P ⊢ fenced (array x vs (vs =.)).
  Proof.
    iIntros "(%cs & Hcells & _)". iStopProof. revert x cs.
    induction vs as [|v vs IH]; intros x [|c cs]; simpl; try by iIntros "[]".
    - iIntros "_". iApply fenced_intro. iApply array_nil.
    - rewrite IH. iIntros "(_ & Hx & Hc & Hrest)".
      iDestruct (fenced_word with "Hx Hc") as "Hx".
      iDestruct (fenced_sep with "Hx Hrest") as "Hall".
      iApply (fenced_wand with "Hall"). iIntros "[[Hx Hv] Hrest]".
      iApply (array_cons with "Hx Hv Hrest").
  Qed.

  Lemma array_knows_now x vs P : array x vs P ⊢ knows Now (λ mem, array_in mem x vs).
  Proof.
    iIntros "(%cs & Hcells & _)". iStopProof. revert x cs.
    induction vs as [|v vs IH]; intros x [|c cs]; simpl; try by iIntros "[]".
    - iIntros "_". by iApply knows_intro.
    - rewrite IH knows_points_to. iIntros "(_ & Hx & _ & Hrest)".
      by iApply (knows_both with "Hx Hrest").
  Qed.

  Lemma array_knows_at_crash x vs P :
    array x vs P ⊢ knows AtCrash (λ img, ∃ us, P us ∧ array_in img x us)%type.
  Proof.
    iIntros "(%cs & Hcells & %HP)".
    iApply (knows_mono _ (λ img, ∃ us, Forall2 (∈) us cs ∧ array_in img x us)); [naive_solver|].
    iStopProof. clear HP. revert x cs.
    induction vs as [|v vs IH]; intros x [|c cs]; simpl; try by iIntros "[]".
    - iIntros "_". iApply knows_intro. by exists [].
    - rewrite IH knows_persists_as. iIntros "(_ & _ & Hx & Hrest)".
      iApply (knows_both with "Hx Hrest"). intros img Hfirst (us & Hus & Hrest).
      exists (img x :: us). split; [by constructor|done].
  Qed.

  (** * Writing *)

  (** Borrows word [i] for a store. Whatever may survive afterwards could survive before,
      except perhaps for that word. *)
  Lemma cells_access x vs cs i v :
    is_Some (vs !! i) →
    cells x vs cs ⊢ ∃ v0 c, (x + i) ↦ v0 ∗ (x + i) ⇝ c ∗ ((x + i) ↦ v -∗ (x + i) ⇝ (v :: c) -∗
      ∃ cs', cells x (<[i := v]> vs) cs' ∗
        ⌜∀ us, Forall2 (∈) us cs' → ∃ old, Forall2 (∈) old cs ∧ (us = old ∨ us = <[i := v]> old)⌝).
  Proof.
    revert x cs i. induction vs as [|v0 vs IH]; intros x cs i Hi; [by destruct Hi|].
    destruct cs as [|c cs]; [iIntros "[]"|].
    iIntros "(%Hv0 & Hx & Hc & Hrest)". destruct i as [|i].
    - (* The first word, which gains the survivor [v]. *)
      rewrite Nat.add_0_r. iExists v0, c. iFrame "Hx Hc". iIntros "Hx Hc".
      iExists ((v :: c) :: cs). simpl. iFrame "Hx Hc Hrest". iPureIntro. split; [left|].
      intros us (u & us' & [->|Hu]%elem_of_cons & Hus' & ->)%Forall2_cons_inv_r.
      + exists (v0 :: us'). auto.
      + exists (u :: us'). auto.
    - (* A later word. *)
      iDestruct (IH (S x) cs i Hi with "Hrest") as (v1 c1) "(Hy & Hc1 & Hclose)".
      rewrite Nat.add_succ_r. iExists v1, c1. iFrame "Hy Hc1". iIntros "Hy Hc1".
      iDestruct ("Hclose" with "Hy Hc1") as (cs') "[Hrest %Hold]".
      iExists (c :: cs'). simpl. iFrame "Hx Hc Hrest". iPureIntro. split; [done|].
      intros us (u & us' & Hu & Hus' & ->)%Forall2_cons_inv_r.
      destruct (Hold us' Hus') as (old & Hsurvives & [-> | ->]); exists (u :: old); auto.
  Qed.

  (** The store may persist or not, so [Q] must allow both. *)
  Lemma wp_array_write x vs P Q i v Φ :
    is_Some (vs !! i) → (∀ us, P us → Q us ∧ Q (<[i := v]> us)) →
    array x vs P -∗ (array x (<[i := v]> vs) Q -∗ guarded safe ∧ Φ ()) -∗ wp (write (x + i) v) Φ.
  Proof.
    iIntros (Hi HQ) "(%cs & Hcells & %HP) HΦ".
    iDestruct (cells_access x vs cs i v Hi with "Hcells") as (v0 c) "(Hx & Hc & Hclose)".
    iApply (wp_write with "Hx Hc"). iIntros "Hx Hc". iApply "HΦ".
    iDestruct ("Hclose" with "Hx Hc") as (cs') "[Hcells %Hold]".
    iExists cs'. iFrame "Hcells". iPureIntro.
    by intros us (old & [Hlost Hkept]%HP%HQ & [-> | ->])%Hold.
  Qed.

  (** While [R] alone upholds the crash invariant, any other words may be overwritten freely. *)
  Lemma wp_write_words R x old new P Φ :
    (R ⊢ guarded safe) → length new ≤ length old →
    R -∗ array x old P -∗
    (∀ vs, ⌜length vs = length old ∧ new `prefix_of` vs⌝ -∗
       R -∗ array x vs (const True%type) -∗ Φ ()) -∗
    wp (write_words x new) Φ.
  Proof.
    iIntros (HR Hlength) "HR (%cs & Hcells & _) HΦ".
    iInduction new as [|v new] "IH" forall (x old cs Hlength); simpl.
    { iApply wp_return. iApply ("HΦ" $! old with "[%] HR"); [auto using prefix_nil|].
      iExists cs. auto. }
    destruct old as [|v0 old]; simpl in Hlength; [lia|]. destruct cs as [|c cs]; [done|].
    iDestruct "Hcells" as "(_ & Hx & Hc & Hrest)".

    (* The first word. *)
    iApply (wp_bind safe (write x v) (λ _, write_words (S x) new)).
    iApply (wp_write with "Hx Hc"). iIntros "Hx Hc". iSplit; [by iApply HR|].

    (* The others, to which the first is then joined. *)
    iApply ("IH" with "[%] HR Hrest"); [lia|].
    iIntros (vs [Hsame_length Hprefix]) "HR (%cs' & Hrest & _)".
    iApply ("HΦ" $! (v :: vs) with "[%] HR"); [simpl; auto using prefix_cons|].
    iExists ((v :: c) :: cs'). simpl. iFrame "Hx Hc Hrest". iPureIntro. split; [left|done].
  Qed.
End arrays.

#[global] Typeclasses Opaque array.
