(** The IOMMU. It sees tables and caches, and nothing of the kernel's records. *)
From Perdure Require Export Policy.

Record iommu := Iommu {
  tables : slot → entry; (* the memory that holds every process's tables *)
  roots : process → frame;
  cache : avc;
  bitmaps : process → page → permission;
}.

Definition translate (m : iommu) (p : process) (v : page) : translation :=
  through_bitmap (bitmaps m p) (walk (through (cache m) (tables m)) (roots m p)) v.

Definition slots_read (m : iommu) (p : process) (v : page) : list slot :=
  match bitmaps m p v with
  | NoAccess => trail (through (cache m) (tables m)) (roots m p) v
  | _ => []
  end.

Definition set_bitmap (m : iommu) (k : key) (r : permission) : iommu :=
  Iommu (tables m) (roots m) (cache m) (λ p v, if decide ((p, v) = k) then r else bitmaps m p v).

Definition fill_cache (m : iommu) (slots : list slot) : iommu :=
  Iommu (tables m) (roots m)
    (λ a, if decide (a ∈ slots) then Some (through (cache m) (tables m) a) else cache m a)
    (bitmaps m).

Definition evict (m : iommu) (slots : list slot) : iommu :=
  Iommu (tables m) (roots m) (λ a, if decide (a ∈ slots) then None else cache m a) (bitmaps m).

(** A walk leaves its entries in the AVC. The bitmap, where there is one, is filled
    lazily, with the pages that turn out to be identity-mapped. *)
Definition after_walk (has_bitmap : bool) (m : iommu) (p : process) (v : page) : iommu :=
  let filled := fill_cache m (slots_read m p v) in
  match translate m p v with
  | Some (f, r) => if decide (has_bitmap = true ∧ f = v) then set_bitmap filled (p, v) r else filled
  | None => filled
  end.

(** The kernel rewrites the tables to change one page. It invalidates each entry
    that it wrote, and that page of the bitmap. The thesis does not say when; this
    is before the frame is given back. *)
Definition rewrite_tables (m : iommu) (k : key) (new : slot → entry)
    (new_roots : process → frame) : iommu :=
  let kept a := if decide (new a = tables m a) then cache m a else None in
  set_bitmap (Iommu new new_roots kept (bitmaps m)) k NoAccess.

Inductive kind := Load | Store | Execute.

Definition permits (r : permission) (k : kind) : bool :=
  match r, k with
  | NoAccess, _ => false
  | _, Load | ReadWrite, Store | ReadExecute, Execute => true
  | _, _ => false
  end.

(** The frame that an access goes to. [None] is a fault. *)
Definition checked (t : translation) (k : kind) : option frame :=
  match t with Some (f, r) => if permits r k then Some f else None | None => None end.
