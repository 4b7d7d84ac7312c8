(** What the logic sees of the machine: the images that a crash could leave, now
    or once more has persisted, sorted by the epoch in which they fall. *)
From Perdure Require Export Language.

Section epochs.
  Context (base : contents) (m : memory).

  (** A set of stores that could come to be the persisted ones. *)
  Definition could_persist (X : gset event) : Prop :=
    persisted m ⊆ X ∧ ∀ x s, s ∈ view m the_thread x → name s ∈ X → after s ⊆ X.

  Definition cut (X : gset event) : contents :=
    λ x, newest (booted base) x (filter (λ s, name s ∈ X) (view m the_thread x)).

  Definition in_this_epoch (img : contents) : Prop :=
    ∃ X, could_persist X ∧ ordered (core_of m the_thread) ⊆ X ∧ ∀ x, img x = cut X x.

  Definition in_earlier_epoch (img : contents) : Prop :=
    ∃ X, could_persist X ∧ ordered (core_of m the_thread) ⊈ X ∧ ∀ x, img x = cut X x.

  (** True of every state that one thread alone brings about. *)
  Record solo : Prop := {
    solo_reachable : reachable (booted base) m;
    solo_ordered : ordered (core_of m the_thread) ⊆ written (core_of m the_thread);
    solo_stores x s : s ∈ view m the_thread x →
      name s ∈ written (core_of m the_thread) ∧ after s ⊆ ordered (core_of m the_thread);
  }.
End epochs.
