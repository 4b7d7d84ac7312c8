(** Who decides which frame to hand out or take back.

    The kernel never checks a policy's answers. All that it needs of them is [lawful]. *)
From Perdure Require Export Walker.
#[local] Open Scope N_scope.

Notation process := N (only parsing).
Notation key := (process * page)%type (only parsing). (* a page of some process *)

Record policy := Policy {
  books : Type;  (* whatever the policy keeps *)
  advice : Type; (* whatever it may be told *)
  frame_count : N;
  opening : books;
  is_free : books → frame → Prop;

  offer : books → key → N → option frame; (* the first of so many consecutive frames *)
  victim : books → option key;            (* a page to swap out *)

  hand_out : books → key → frame → books;
  take_back : books → frame → books;
  advise : books → advice → books;
}.

(** A policy keeps honest count of the free frames, and offers only those. It may
    pick any victim. *)
Record lawful (P : policy) : Prop := {
  free_opening f : is_free P (opening P) f ↔ f < frame_count P;
  free_offer b k count first f :
    offer P b k count = Some first → first ≤ f < first + count → is_free P b f;
  free_hand_out b k f g :
    f < frame_count P → is_free P (hand_out P b k f) g ↔ is_free P b g ∧ g ≠ f;
  free_take_back b f g :
    f < frame_count P → is_free P (take_back P b f) g ↔ is_free P b g ∨ g = f;
  free_advise b a f : is_free P (advise P b a) f ↔ is_free P b f;
}.
