(** What the kernel does to a compact page table, and the flat map that the
    table must agree with. Here a table is a tree; [stores] says when a memory
    of entries holds that tree. *)
From Perdure Require Export Walker.
#[local] Open Scope N_scope.

(** * The flat map *)

(** Maps the pages from [low] up to but not including [high] to the frames from
    [target] on. With [NoAccess] it unmaps them; with [target = low] it maps them
    to themselves. *)
Record edit := Edit { low : page; high : page; target : frame; rights : permission }.

Definition edited (e : edit) (before : page → translation) (v : page) : translation :=
  if decide (low e ≤ v < high e) then reach (target e + (v - low e)) (rights e) else before v.

(** The flat map after some edits, the newest first. *)
Definition flat_map_of (edits : list edit) : page → translation := foldr edited (λ _, None) edits.

(** * Trees *)

Inductive tree := End (l : leaf) | Table (children : list tree).

Definition range (start count : N) : list N := (λ i, start + N.of_nat i) <$> seq 0 (N.to_nat count).
Definition child (children : list tree) (i : N) : tree := nth (N.to_nat i) children (End Absent).
Definition tabulate (f : N → tree) : list tree := f <$> range 0 512.

Fixpoint meaning (height : nat) (t : tree) (v : page) : translation :=
  match t, height with
  | End l, _ => resolve height l v
  | Table children, S h => meaning h (child children (index h v)) v
  | Table _, O => None
  end.

(** The tables may be in any frames. *)
Fixpoint stores (memory : slot → entry) (height : nat) (e : entry) (t : tree) : Prop :=
  match t, e, height with
  | End l, _, _ => e = Leaf l
  | Table children, Pointer table, S h => ∀ i, i < 512 → stores memory h (memory (table, i)) (child children i)
  | Table _, Pointer _, O => True
  | Table _, Leaf _, _ => False
  end.

(** * Splitting and compacting

    Below, an entry's number [n] counts the entries of its height across the whole
    address space. Its first page is [n * span height], and its children, at
    height [h], have the numbers from [n * 512] on. *)

(** An entry that maps all its pages to themselves. *)
Definition identity_entry (height : nat) (n : N) (r : permission) : tree :=
  match r, height with
  | NoAccess, _ => End Absent
  | _, O => End (Frames n r)
  | _, S _ => End (Permissions (replicate 16 r))
  end.

(** The table that can replace an entry of height [S h]. *)
Definition split_entry (h : nat) (n : N) (t : tree) : list tree :=
  match t with
  | Table children => children
  | End Absent => []
  | End (Frames f r) => tabulate (λ i, End (Frames (f + i * span h) r))
  | End (Permissions fields) => tabulate (λ i, identity_entry h (n * 512 + i) (field fields i))
  end.

(** The permission of an entry whose pages are all identity-mapped alike, or all unmapped. *)
Definition uniform (height : nat) (n : N) (t : tree) : option permission :=
  match t, height with
  | End Absent, _ => Some NoAccess
  | End (Frames f r), _ => if decide (f = n * span height) then Some r else None
  | End (Permissions fields), S _ =>
      let r := field fields 0 in if decide (fields = replicate 16 r) then Some r else None
  | _, _ => None
  end.

(** The entry of height [S h] for a table. It is a Permission Entry only if every
    field is exact: nothing is rounded. *)
Definition compact (h : nat) (n : N) (children : list tree) : tree :=
  let uniform_at i := uniform h (n * 512 + i) (child children i) in
  let fields := (λ k, default NoAccess (uniform_at (k * 32))) <$> range 0 16 in
  if decide (Forall (λ i, uniform_at i = Some (field fields i)) (range 0 512))
  then End (if decide (fields = replicate 16 NoAccess) then Absent else Permissions fields)
  else Table children.

(** * Editing *)

Fixpoint edit_tree (e : edit) (height : nat) (n : N) (t : tree) : tree :=
  let start := n * span height in
  let stop := start + span height in
  if decide (high e ≤ start ∨ stop ≤ low e) then t
  else if decide (low e ≤ start ∧ stop ≤ high e ∧ (target e = low e ∨ rights e = NoAccess))
  then identity_entry height n (rights e)
  else match height with
  | O => End (Frames (target e + (n - low e)) (rights e))
  | S h =>
      let children := split_entry h n t in
      compact h n (tabulate (λ i, edit_tree e h (n * 512 + i) (child children i)))
  end.

(** An address space is its top table, which is never compacted away. *)
Notation space := (list tree) (only parsing).

Definition edit_space (e : edit) (top : space) : space :=
  tabulate (λ i, edit_tree e 3 i (child top i)).

Definition space_of (edits : list edit) : space := foldr edit_space [] edits.

Definition stores_space (memory : slot → entry) (root : frame) (top : space) : Prop :=
  stores memory 4 (Pointer root) (Table top).
