(** The premises of the theorems can be met, and some of them cannot be dropped. *)
From Perdure Require Export BuddyLaws Scenarios.
From Perdure Require Import Walks.
#[local] Open Scope N_scope.

Lemma sound_design_of P bitmap preload : lawful P → sound (design_of P bitmap preload).
Proof. split; [done|]. intros. apply stores_memory_of. Qed.

Lemma sound_small_dvm bitmap preload : sound (small_dvm bitmap preload).
Proof. apply sound_design_of, lawful_buddy. Qed.

Lemma full_caches_coherent memory :
  coherent (Some ∘ memory) memory ∧
  bitmap_coherent (λ v, if decide (v < 32) then ReadWrite else NoAccess)
    (flat_map_of [Edit 0 32 0 ReadWrite]).
Proof.
  split; [by intros a e [= <-]|]. intros v. case_decide; [intros _|done].
  simpl. unfold edited. simpl. rewrite decide_True by lia. do 2 f_equal. lia.
Qed.

(** Runs the left side once, when the proof is checked. *)
Ltac run := match goal with |- _ = ?result => vm_cast_no_check (eq_refl result) end.

Lemma alike_meltdown D secret secret' :
  Forall2 (alike (D := D) only_1) (meltdown secret) (meltdown secret').
Proof.
  repeat apply List.Forall2_cons; [by apply alike_same| |by apply alike_same| |done].
  - apply alike_outsider; repeat constructor.
  - apply alike_same; [by intros ? [= <-]|done].
Qed.

(** The offsets at which the data cache sees a frame touched. *)
Definition touched (f : frame) : list event → list N :=
  omap (λ e, match e with
             | Reached _ _ g o | Preloaded g o => if g =? f then Some o else None
             | _ => None
             end).

Lemma preload_touches secret :
  touched 1 (observed only_1 (after (small_dvm false true) dirty (meltdown secret))) = [secret].
Proof. run. Qed.

(** The attack touches frame 1 at the secret, so the secrets 0 and 1 leave different traces. *)
Lemma preload_interferes :
  ∃ D insider ops ops',
    sound D ∧ Forall2 (alike insider) ops ops' ∧
    observed insider (after D dirty ops) ≠ observed insider (after D dirty ops').
Proof.
  exists (small_dvm false true), only_1, (meltdown 0), (meltdown 1).
  split_and!; [apply sound_small_dvm|apply alike_meltdown|].
  intros Hsame%(f_equal (touched 1)). by rewrite !preload_touches in Hsame.
Qed.

Lemma preload_reveals secret secret' :
  let footprint w := observed only_1 (after (small_dvm false true) dirty (meltdown w)) in
  footprint secret = footprint secret' → secret = secret'.
Proof.
  cbv zeta. intros Hsame%(f_equal (touched 1)). rewrite !preload_touches in Hsame. congruence.
Qed.

Lemma careless_touches secret :
  touched 0 (observed only_1 (after (small_dvm false false) dirty (careless secret))) =
    [secret; 0; 0].
Proof. run. Qed.

Lemma careless_reveals secret secret' :
  let footprint w := observed only_1 (after (small_dvm false false) dirty (careless w)) in
  footprint secret = footprint secret' → secret = secret'.
Proof.
  cbv zeta. intros Hsame%(f_equal (touched 0)). rewrite !careless_touches in Hsame. congruence.
Qed.
