(** The kernel's side of DVM (Haria 2019, sections 5.3 and 5.4).

    A system call is planned as actions on single pages, and an action as one or two
    moves. A move fills a page's new home, and then maps it. *)
From Perdure Require Export PageTables Policy.
#[local] Open Scope N_scope.

(** * The kernel's record of a page *)

Inductive backing :=
  | Untouched           (* demand-paged, and all zeros so far *)
  | Swapped
  | Private (f : frame)
  | Shared (f : frame). (* copy-on-write *)

Record mapping := Mapping { allowed : permission; backed : backing }.

Notation ledger := (gmap key mapping) (only parsing).

Definition frame_of (m : option mapping) : option frame :=
  match m with Some (Mapping _ (Private f | Shared f)) => Some f | _ => None end.

(** What the page tables should say of the page. *)
Definition intended (m : option mapping) : translation :=
  match m with
  | Some (Mapping ReadWrite (Shared f)) => Some (f, ReadOnly)
  | Some (Mapping r (Private f | Shared f)) => reach f r
  | _ => None
  end.

Inductive place := Zeros | Disk (k : key) | Frame (f : frame).

Definition home (k : key) (m : option mapping) : place :=
  match m with
  | Some (Mapping _ (Private f | Shared f)) => Frame f
  | Some (Mapping _ Swapped) => Disk k
  | _ => Zeros
  end.

Definition keys (l : ledger) : list key := (map_to_list l).*1.
Definition keys_of (l : ledger) (p : process) : list key := filter (λ k, k.1 = p) (keys l).
Definition keys_within (l : ledger) (p : process) (start count : N) : list key :=
  filter (λ k, start ≤ k.2 < start + count) (keys_of l p).
Definition users (l : ledger) (f : frame) : list key :=
  filter (λ k, frame_of (l !! k) = Some f) (keys l).

(** * Actions on one page *)

Inductive page_action :=
  | Reserve (k : key) (r : permission)
  | Back (k : key) (f : frame) (* give the page a frame of its own *)
  | Unshare (k : key)          (* the last user of a shared frame keeps it *)
  | Protect (k : key) (r : permission)
  | SwapOut (k : key)
  | Share (k : key) (child : process)
  | Release (k : key).

Record move := Move { moved : key; becomes : option mapping; filled_from : place }.

Definition lent (b : backing) : backing := match b with Private f => Shared f | _ => b end.

Definition subject (a : page_action) : key :=
  match a with
  | Reserve k _ | Back k _ | Unshare k | Protect k _ | SwapOut k | Share k _ | Release k => k
  end.

Definition moves (l : ledger) (a : page_action) : list move :=
  let k := subject a in
  let to k' r b := Move k' (Some (Mapping r b)) (home k (l !! k)) in
  match a, l !! k with
  | Reserve _ r, None => [to k r Untouched]
  | Back _ f, Some (Mapping r _) => [to k r (Private f)]
  | Unshare _, Some (Mapping r (Shared f)) =>
      if decide (users l f = [k]) then [to k r (Private f)] else []
  | Protect _ r, Some (Mapping _ b) => [to k r b]
  | SwapOut _, Some (Mapping r (Private _ | Shared _)) => [to k r Swapped]
  | Share _ child, Some (Mapping r b) => [to k r (lent b); to (child, k.2) r (lent b)]
  | Release _, _ => [Move k None Zeros]
  | _, _ => []
  end.

Section kernel.
  Context {P : policy}.

  Record kernel := Kernel { mappings : ledger; pool : books P; spaces : process → space }.

  Definition page_edit (v : page) (t : translation) : edit :=
    match t with Some (f, r) => Edit v (v + 1) f r | None => Edit v (v + 1) 0 NoAccess end.

  (** A frame leaves the pool with its first user, and returns after its last. *)
  Definition remap (os : kernel) (k : key) (new : option mapping) : kernel :=
    let before := mappings os in
    let after := partial_alter (λ _, new) k before in
    let taken := match frame_of new with
      | Some f => if decide (users before f = []) then hand_out P (pool os) k f else pool os
      | None => pool os
      end in
    let returned := match frame_of (before !! k) with
      | Some f => if decide (users after f = []) then take_back P taken f else taken
      | None => taken
      end in
    let top := edit_space (page_edit k.2 (intended new)) (spaces os k.1) in
    Kernel after returned (λ p, if decide (p = k.1) then top else spaces os p).

  (** * System calls *)

  Inductive call :=
    | Mmap (p : process) (count : N) (r : permission) (fallback : page)
    | Munmap (p : process) (start count : N)
    | Mprotect (p : process) (start count : N) (r : permission)
    | Fork (p child : process)
    | Exit (p : process)
    | PageIn (k : key) (* on a fault, or ahead of one *)
    | Reclaim.

  Definition vacant (l : ledger) (p : process) (start count : N) : Prop :=
    start + count ≤ page_limit ∧ keys_within l p start count = [].

  Definition reserve (p : process) (start count : N) (r : permission) : list page_action :=
    (λ v, Reserve (p, v) r) <$> range start count.

  (** Figure 5.7: identity mapping if the policy has consecutive frames and the same
      pages are vacant, and otherwise demand paging. *)
  Definition plan_mmap (os : kernel) (p : process) (count : N) (r : permission) (fallback : page) :=
    let on_demand :=
      if decide (vacant (mappings os) p fallback count) then reserve p fallback count r else [] in
    match offer P (pool os) (p, fallback) count with
    | Some f =>
        if decide (vacant (mappings os) p f count)
        then reserve p f count r ++ ((λ v, Back (p, v) v) <$> range f count)
        else on_demand
    | None => on_demand
    end.

  Definition plan_page_in (os : kernel) (k : key) : list page_action :=
    let new_frame := match offer P (pool os) k 1 with Some f => [Back k f] | None => [] end in
    match backed <$> mappings os !! k with
    | None | Some (Private _) => []
    | Some (Shared f) => if decide (users (mappings os) f = [k]) then [Unshare k] else new_frame
    | Some (Untouched | Swapped) => new_frame
    end.

  (** A call that cannot be met does nothing. *)
  Definition plan (os : kernel) (c : call) : list page_action :=
    let l := mappings os in
    match c with
    | Mmap p count r fallback => plan_mmap os p count r fallback
    | Munmap p start count => Release <$> keys_within l p start count
    | Mprotect p start count r => (λ k, Protect k r) <$> keys_within l p start count
    | Fork p child =>
        if decide (keys_of l child = []) then (λ k, Share k child) <$> keys_of l p else []
    | Exit p => Release <$> keys_of l p
    | PageIn k => plan_page_in os k
    | Reclaim => match victim P (pool os) with Some k => [SwapOut k] | None => [] end
    end.
End kernel.

#[global] Arguments kernel : clear implicits.
