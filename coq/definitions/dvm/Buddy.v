(** DVM's own policy: eager buddy allocation (Haria 2019, section 5.3). *)
From Perdure Require Export Policy.
#[local] Open Scope N_scope.

Inductive buddy := Whole (free : bool) | Halves (lower upper : buddy).

(** The frames in a block of some order. *)
Fixpoint block_size (order : nat) : N := match order with O => 1 | S o => 2 * block_size o end.

Fixpoint free_at (order : nat) (b : buddy) (f : frame) : bool :=
  match b, order with
  | Whole free, _ => free
  | Halves lower upper, S o =>
      if decide (f < block_size o) then free_at o lower f else free_at o upper (f - block_size o)
  | Halves _ _, O => false
  end.

Definition buddy_free (order : nat) (b : buddy) (f : frame) : Prop :=
  f < block_size order ∧ free_at order b f = true.

Definition halves (b : buddy) : buddy * buddy :=
  match b with Halves lower upper => (lower, upper) | _ => (b, b) end.

Definition coalesce (lower upper : buddy) : buddy :=
  match lower, upper with
  | Whole true, Whole true | Whole false, Whole false => lower
  | _, _ => Halves lower upper
  end.

(** Takes or frees one frame, so what rounding up would add to a request stays free. *)
Fixpoint mark (order : nat) (b : buddy) (f : frame) (free : bool) : buddy :=
  match order with
  | O => Whole free
  | S o =>
      if decide (f < block_size o) then coalesce (mark o (halves b).1 f free) (halves b).2
      else coalesce (halves b).1 (mark o (halves b).2 (f - block_size o) free)
  end.

(** The order and start of the lowest of the smallest free blocks that are large enough. *)
Fixpoint best_fit (order : nat) (b : buddy) (count : N) : option (nat * frame) :=
  match b, order with
  | Whole true, _ => if decide (count ≤ block_size order) then Some (order, 0) else None
  | Halves lower upper, S o =>
      match best_fit o lower count, best_fit o upper count with
      | Some (o1, f1), Some (o2, f2) =>
          if decide (o1 ≤ o2)%nat then Some (o1, f1) else Some (o2, block_size o + f2)
      | None, Some (o2, f2) => Some (o2, block_size o + f2)
      | found, None => found
      end
  | _, _ => None
  end.

Definition buddy_offer (order : nat) (b : buddy) (count : N) : option frame :=
  snd <$> best_fit order b count.

(** It is told nothing and swaps nothing out. *)
Definition buddy_policy (order : nat) : policy := {|
  books := buddy;
  advice := Empty_set;
  frame_count := block_size order;
  opening := Whole true;
  is_free := buddy_free order;
  offer b _ count := buddy_offer order b count;
  victim _ := None;
  hand_out b _ f := mark order b f false;
  take_back b f := mark order b f true;
  advise b _ := b;
|}.
