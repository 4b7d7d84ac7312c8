(** The whole system: a kernel, an IOMMU, memory, and any number of processes whose
    devices ask for any address they like. Each operation is atomic. *)
From Perdure Require Export Encoding Iommu Kernel.
#[local] Open Scope N_scope.

Record design := Design {
  placement : policy;
  (* Where the tables go, given the memory that held them. It may reuse any table's frame. *)
  lay_out : (slot → entry) → (process → space) → (slot → entry) * (process → frame);
  has_bitmap : bool;
  preloads : bool;
}.

Record sound (D : design) : Prop := {
  sound_placement : lawful (placement D);
  sound_lay_out old tops p :
    stores_space (lay_out D old tops).1 ((lay_out D old tops).2 p) (tops p);
}.

(** * Memory *)

Notation offset := N (only parsing). (* of a word in its page *)
Notation storage := (place → offset → word) (only parsing).

#[global] Instance place_eq_dec : EqDecision place.
Proof. solve_decision. Defined.

Definition word_at (d : storage) (x : place) (o : offset) : word :=
  match x with Zeros => 0 | _ => d x o end.
Definition copy (d : storage) (from to : place) : storage :=
  λ x, if decide (x = to) then word_at d from else d x.
Definition poke (d : storage) (f : frame) (o : offset) (w : word) : storage :=
  λ x o', if decide (x = Frame f ∧ o' = o) then w else d x o'.

(** * Devices *)

Record request := Request { kind_of : kind; page_of : page; offset_of : offset; stored : word }.

(** A device may choose each request by the answers so far. An answer is the word
    that the request found, or [None] for a fault. *)
Inductive device := Stop | Ask (q : request) (next : option word → device).

(** What happens in the open. The state of any data cache is a function of these. *)
Inductive event :=
  | Planned (actions : list page_action)
  | Validated (p : process) (v : page) (slots : list (slot * option entry)) (* and the AVC's hits *)
  | Reached (p : process) (k : kind) (f : frame) (o : offset)
  | Preloaded (f : frame) (o : offset)
  | Answered (p : process) (answer : option word).

Section system.
  Context {D : design}.

  Record state := State {
    os : kernel (placement D);
    mmu : iommu;
    data : storage;
    log : list event; (* newest first *)
  }.
  Implicit Types (s : state) (p : process) (q : request).

  Definition note s (events : list event) : state :=
    State (os s) (mmu s) (data s) (events ++ log s).
  Definition set_mmu s (m : iommu) : state := State (os s) m (data s) (log s).

  (** * Accesses *)

  Definition destination s p q : option frame :=
    checked (translate (mmu s) p (page_of q)) (kind_of q).

  Definition answer s p q : option word :=
    (λ f, data s (Frame f) (offset_of q)) <$> destination s p q.

  Definition validate s p (v : page) : state :=
    note (set_mmu s (after_walk (has_bitmap D) (mmu s) p v))
      [Validated p v ((λ a, (a, cache (mmu s) a)) <$> slots_read (mmu s) p v)].

  Definition serve s p q (to : option frame) : state :=
    match to with
    | None => note s [Answered p None]
    | Some f =>
        let o := offset_of q in
        State (os s) (mmu s)
          (match kind_of q with Store => poke (data s) f o (stored q) | _ => data s end)
          (Answered p (Some (data s (Frame f) o)) :: Reached p (kind_of q) f o :: log s)
    end.

  Definition access s p q : state := serve (validate s p (page_of q)) p q (destination s p q).

  (** Preload fetches from PA = VA while validation is under way, and the device gets
      as far as its next load before the two can be squashed. *)
  Definition speculation s (d : device) : list event :=
    match d with
    | Ask (Request Load v o _) next =>
        match next (Some (data s (Frame v) o)) with
        | Ask (Request Load v' o' _) _ => [Preloaded v' o'; Preloaded v o]
        | _ => [Preloaded v o]
        end
    | _ => []
    end.

  Fixpoint drive (preload : bool) s p (d : device) : state :=
    match d with
    | Stop => s
    | Ask q next =>
        drive preload (access (note s (if preload then speculation s d else [])) p q) p
          (next (answer s p q))
    end.

  (** * Tables that a process writes itself (Douglas 2011)

      They are words in its own pages, and may hold anything. What they call a frame
      is a page of the kernel's table, which is nested under them. *)

  Fixpoint user_descend s p (height : nat) (e : entry) (v : page) : state * translation :=
    match e, height with
    | Leaf l, _ => (s, resolve height l v)
    | Pointer table, S h =>
        let q := Request Load table (index h v) 0 in
        user_descend (access s p q) p h (from_option entry_of_word (Leaf Absent) (answer s p q)) v
    | Pointer _, O => (s, None)
    end.

  Definition user_access s p (root : page) q : state :=
    let walked := user_descend s p 4 (Pointer root) (page_of q) in
    match checked walked.2 (kind_of q) with
    | Some named => access walked.1 p (Request (kind_of q) named (offset_of q) (stored q))
    | None => walked.1
    end.

  (** * System calls *)

  Definition make_move s (m : move) : state :=
    let k := moved m in
    let changed := remap (os s) k (becomes m) in
    let laid := lay_out D (tables (mmu s)) (spaces changed) in
    State changed (rewrite_tables (mmu s) k laid.1 laid.2)
      (copy (data s) (filled_from m) (home k (becomes m))) (log s).

  Definition act s (a : page_action) : state := foldl make_move s (moves (mappings (os s)) a).

  (** * Runs *)

  Inductive operation :=
    | Call (c : call)
    | Advise (a : advice (placement D))
    | Drive (p : process) (d : device)
    | UserAccess (p : process) (root : page) (q : request)
    | Evict (slots : list slot)     (* so the AVC may have any size and replacement *)
    | Prefetch (slots : list slot). (* and any block size *)

  Definition operate s (op : operation) : state :=
    match op with
    | Call c => foldl act (note s [Planned (plan (os s) c)]) (plan (os s) c)
    | Advise a =>
        State (Kernel (mappings (os s)) (advise _ (pool (os s)) a) (spaces (os s)))
          (mmu s) (data s) (log s)
    | Drive p d => drive (preloads D) s p d
    | UserAccess p root q => user_access s p root q
    | Evict slots => set_mmu s (evict (mmu s) slots)
    | Prefetch slots => set_mmu s (fill_cache (mmu s) slots)
    end.

  (** Memory starts out holding anything. *)
  Definition power_on (garbage : storage) : state :=
    let laid := lay_out D (λ _, Leaf Absent) (λ _, []) in
    State (Kernel ∅ (opening _) (λ _, []))
      (Iommu laid.1 laid.2 (λ _, None) (λ _ _, NoAccess)) garbage [].

  Definition after (garbage : storage) (ops : list operation) : state :=
    foldl operate (power_on garbage) ops.
End system.

#[global] Arguments state : clear implicits.
#[global] Arguments operation : clear implicits.
#[global] Arguments power_on : clear implicits.
#[global] Arguments after : clear implicits.
