(** The crash-aware separation logic: its assertions and its weakest precondition.
    docs/tutorials/crash-logic.md is the tutorial. No theorem about a program depends on reading
    this file, since adequacy turns a proof in the logic into [crash_safe]. *)
From iris.base_logic.lib Require Export ghost_map ghost_var.
From Perdure Require Export Epochs.

Class logicG (note : Type) (Σ : gFunctors) := {
  values_inG : ghost_mapG Σ loc val;
  survivors_inG : ghost_mapG Σ loc (list val);
  notes_inG : ghost_varG Σ (list note);
  earlier_inG : ghost_varG Σ (contents → Prop);
}.
#[global] Existing Instances values_inG survivors_inG notes_inG earlier_inG.

(** Each boot has new names, so no assertion outlives a crash. *)
Class ghost_names := GhostNames {
  values_name : gname;
  survivors_name : gname;
  notes_name : gname;
  earlier_name : gname;
}.

Definition no_image (img : contents) : Prop := False.
Definition just (now img : contents) : Prop := ∀ x, img x = now x.

Inductive moment := Now | AtCrash.

Section assertions.
  Context `{!logicG note Σ, !ghost_names}.

  (** * Resources *)

  (** [x ↦ v]: a load of [x] gives [v]. *)
  Definition points_to (x : loc) (v : val) : iProp Σ := ghost_map_elem values_name x (DfracOwn 1) v.

  (** [x ⇝ vs]: a crash that keeps all earlier epochs leaves one of [vs] in [x]. *)
  Definition persists_as (x : loc) (vs : list val) : iProp Σ :=
    ghost_map_elem survivors_name x (DfracOwn 1) vs.

  (** A crash that loses part of an earlier epoch leaves an image that satisfies [φ]. *)
  Definition earlier (φ : contents → Prop) : iProp Σ := ghost_var earlier_name (1/2) φ.

  Definition has_told (notes : list note) : iProp Σ := ghost_var notes_name (1/2) notes.

  Definition words_are (now : contents) (images : contents → Prop) : iProp Σ :=
    ∃ (values : gmap loc val) (survivors : gmap loc (list val)),
      ghost_map_auth values_name 1 values ∗ ghost_map_auth survivors_name 1 survivors ∗
      ⌜∀ x v, values !! x = Some v → now x = v⌝ ∗
      ⌜∀ x vs img, survivors !! x = Some vs → images img → img x ∈ vs⌝.

  (** * Modalities *)

  (** The resources at hand show [φ]: of what loads see [Now], or of every image of this epoch. *)
  Definition knows (at_moment : moment) (φ : contents → Prop) : iProp Σ :=
    ∀ now images, words_are now images -∗
      ⌜∀ img, match at_moment with Now => img = now | AtCrash => images img end → φ img⌝.

  (** [P] holds once a fence has ended this epoch. *)
  Definition fenced (P : iProp Σ) : iProp Σ :=
    ∀ now, words_are now (just now) ==∗ words_are now (just now) ∗ P.

  (** * Weakest preconditions, under the crash invariant [safe] *)

  Context (safe : list note → contents → Prop).

  (** The crash invariant is part of this, so no step can break it. *)
  Definition machine_is (base : contents) (m : memory) (notes : list note) : iProp Σ :=
    ∃ φ : contents → Prop, ⌜solo base m⌝ ∗
      ⌜∀ img, in_this_epoch base m img ∨ in_earlier_epoch base m img → safe notes img⌝ ∗
      ⌜∀ img, in_earlier_epoch base m img → φ img⌝ ∗
      words_are (read (booted base) m the_thread) (in_this_epoch base m) ∗
      has_told notes ∗ earlier φ.

  Definition after_action (a : action) (P : iProp Σ) : iProp Σ :=
    ∀ base m notes, ⌜enabled (booted base) m (Act the_thread a)⌝ -∗ machine_is base m notes ==∗
      machine_is base (next (booted base) m (Act the_thread a)) notes ∗ P.

  Fixpoint wp {A} (p : program note A) (Φ : A → iProp Σ) : iProp Σ :=
    match p with
    | Return a => Φ a
    | Load x k => ∀ v, after_action (Read x v) (wp (k v) Φ)
    | Store x v k => after_action (Write x v) (wp k Φ)
    | Barrier f k => after_action (Fence f) (wp k Φ)
    | Pick k => ∀ i, wp (k i) Φ
    | Tell n k =>
        ∀ base m notes, machine_is base m notes ==∗ machine_is base m (notes ++ [n]) ∗ wp k Φ
    end.

  (** What a program starts with: the first [size] words, with nothing in flight. *)
  Definition at_power_on (size : nat) (img : contents) (notes : list note) : iProp Σ :=
    has_told notes ∗ earlier no_image ∗
    [∗ list] x ∈ seq 0 size, points_to x (img x) ∗ persists_as x [img x].
End assertions.

(** The obligation that adequacy asks for: from any safe image, which is all that a
    crash can leave, [main] keeps the crash invariant and establishes [post].
    The first part holds of any sensible [safe], and spares an axiom of extensionality. *)
Definition provable {note job A} (main : job → program note A) (safe : list note → contents → Prop)
    (post : job → A → contents → Prop) : Prop :=
  (∀ notes img img', (∀ x, img' x = img x) → safe notes img → safe notes img') ∧
  ∃ size, ∀ Σ (G : logicG note Σ) (names : ghost_names) j notes img,
    safe notes img → at_power_on size img notes ⊢ wp safe (main j) (λ a, knows Now (post j a)).

Notation "x ↦ v" := (points_to x v) (at level 20) : bi_scope.
Notation "x ⇝ vs" := (persists_as x vs) (at level 20) : bi_scope.
