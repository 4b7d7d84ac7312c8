(** What the IOMMU does: it follows page-table entries through memory
    (Haria 2019, section 5.3).

    The geometry is x86-64's. A table has 512 entries. An entry's height counts
    from 0, so the thesis's L1 to L4 are heights 0 to 3. *)
From Perdure Require Export Options.
#[local] Open Scope N_scope.

Notation page := N (only parsing).  (* a virtual address over 4 KB *)
Notation frame := N (only parsing). (* a physical address over 4 KB *)

(** * Permissions *)

Inductive permission := NoAccess | ReadOnly | ReadWrite | ReadExecute.
#[global] Instance permission_eq_dec : EqDecision permission.
Proof. solve_decision. Defined.

(** Where a page is and what may be done to it. [None] is a fault. *)
Notation translation := (option (frame * permission)) (only parsing).

Definition reach (f : frame) (r : permission) : translation :=
  match r with NoAccess => None | _ => Some (f, r) end.

(** * Entries *)

(** An entry that ends a walk. *)
Inductive leaf :=
  | Absent
  | Frames (first : frame) (r : permission) (* a page; above height 0, a huge page *)
  | Permissions (fields : list permission). (* a Permission Entry (Figure 5.6) *)

Inductive entry := Leaf (l : leaf) | Pointer (table : frame).

#[global] Instance leaf_eq_dec : EqDecision leaf.
Proof. solve_decision. Defined.
#[global] Instance entry_eq_dec : EqDecision entry.
Proof. solve_decision. Defined.

(** How many pages an entry covers. *)
Fixpoint span (height : nat) : N := match height with O => 1 | S h => span h * 512 end.

(** Processes own the lower half of the address space. *)
Definition page_limit : N := 256 * span 3.

(** Which entry of its table, at some height, covers a page. *)
Definition index (height : nat) (v : page) : N := (v / span height) mod 512.

(** Each of the 16 fields stands for 32 entries of the table that it replaces. *)
Definition field (fields : list permission) (i : N) : permission :=
  nth (N.to_nat (i / 32)) fields NoAccess.

Definition resolve (height : nat) (l : leaf) (v : page) : translation :=
  match l, height with
  | Frames first r, _ => reach (first + v mod span height) r
  | Permissions fields, S h => reach v (field fields (index h v))
  | _, _ => None
  end.

(** * Walks *)

(** The physical address of an entry: its table's frame, and its index. *)
Notation slot := (frame * N)%type (only parsing).

Section walk.
  Context (memory : slot → entry).

  Fixpoint descend (height : nat) (e : entry) (v : page) : translation :=
    match e, height with
    | Leaf l, _ => resolve height l v
    | Pointer table, S h => descend h (memory (table, index h v)) v
    | Pointer _, O => None
    end.

  (** The slots that [descend] reads, in order. *)
  Fixpoint slots_below (height : nat) (e : entry) (v : page) : list slot :=
    match e, height with
    | Pointer table, S h => (table, index h v) :: slots_below h (memory (table, index h v)) v
    | _, _ => []
    end.

  Definition walk (root : frame) (v : page) : translation :=
    if decide (v < page_limit) then descend 4 (Pointer root) v else None.

  Definition trail (root : frame) (v : page) : list slot :=
    if decide (v < page_limit) then slots_below 4 (Pointer root) v else [].
End walk.

(** * The Access Validation Cache

    It is physically tagged, and holds entries of every height. *)

Notation avc := (slot → option entry) (only parsing).

Definition through (cache : avc) (memory : slot → entry) (a : slot) : entry :=
  default (memory a) (cache a).

Definition coherent (cache : avc) (memory : slot → entry) : Prop :=
  ∀ a e, cache a = Some e → memory a = e.

(** * The permission bitmap

    A page with any permission in it is identity-mapped. Any other is walked. *)

Definition through_bitmap (bitmap : page → permission) (walked : page → translation) (v : page) : translation :=
  match bitmap v with NoAccess => walked v | r => Some (v, r) end.

Definition bitmap_coherent (bitmap : page → permission) (walked : page → translation) : Prop :=
  ∀ v, bitmap v ≠ NoAccess → walked v = Some (v, bitmap v).
