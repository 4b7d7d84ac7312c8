(** The operators of herd7's cat language. *)
From Perdure Require Export Options.

Section relations.
  Context {A : Type}.
  Implicit Types r s : relation A.

  Definition only (X : A → Prop) : relation A := λ a b, a = b ∧ X a.
  Definition sequence r s : relation A := λ a c, ∃ b, r a b ∧ s b c.
  Definition either r s : relation A := λ a b, r a b ∨ s a b.
  Definition both r s : relation A := λ a b, r a b ∧ s a b.

  Definition acyclic r : Prop := ∀ a, ¬ tc r a a.

  (** With an element, [X] has all that [r] puts before it. *)
  Definition downward_closed r (X : A → Prop) : Prop := ∀ a b, r a b → X b → X a.
End relations.

Notation "⦗ X ⦘" := (only X) (format "⦗ X ⦘").
Notation "r ⁻¹" := (flip r) (at level 1, format "r ⁻¹").
Notation "r ⁺" := (tc r) (at level 1, format "r ⁺").
Notation "r ^*" := (rtc r) (at level 1, format "r ^*").
Infix "⨾" := sequence (at level 45, right associativity).
Infix "∩ᵣ" := both (at level 46, left associativity).
Infix "∪ᵣ" := either (at level 51, right associativity).
