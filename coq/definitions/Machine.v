(** TSO-BEP as a machine.
<<
         Write             Drain              Persist
        ------->  buffer  ------->  history  --------->  persisted
>>
    A store carries the persistent stores that epoch-happen-before it, and may
    persist once they have. This is specs/tla/TsoBep.tla, except that nothing is
    forgotten: there, a store that persists is struck from every set. *)
From Perdure Require Export Memory.

Record store := NewStore { name : event; address : loc; value : val; after : gset event }.

Record core := Core {
  clock : nat;          (* how many actions the thread has taken *)
  written : gset event; (* its persistent stores *)
  ordered : gset event; (* what its next store must persist after *)
  buffer : list store;  (* its stores that no other thread can see, newest first *)
}.
#[global] Instance idle_core : Inhabited core := populate (Core 0 ∅ ∅ []).

Record memory := Memory {
  cores : gmap thread core;
  histories : gmap loc (list store); (* the visible stores, newest first *)
  persisted : gset event;
}.

Definition reset : memory := Memory ∅ ∅ ∅.
Definition core_of (m : memory) (t : thread) : core := cores m !!! t.
Definition history (m : memory) (x : loc) : list store := histories m !!! x.

Inductive step := Act (t : thread) (a : action) | Drain (t : thread) (s : store) | Persist (s : store).

Section machine.
  Context (B : boot).
  Implicit Types (m : memory) (t : thread) (x : loc).

  (** * What memory holds *)

  Definition newest (x : loc) (stores : list store) : val :=
    from_option value (initial B x) (head stores).

  (** A thread sees its own buffer before memory. *)
  Definition view m t x : list store :=
    filter (λ s, address s = x) (buffer (core_of m t)) ++ history m x.
  Definition pending m x : list store := filter (λ s, name s ∉ persisted m) (history m x).

  Definition read m t x : val := newest x (view m t x).
  Definition visible m x : val := newest x (history m x).

  (** What a crash would leave. *)
  Definition image m x : val := newest x (filter (λ s, name s ∈ persisted m) (history m x)).

  (** * When a step may be taken *)

  Definition enabled (m : memory) (l : step) : Prop :=
    match l with
    | Act t (Read x v) => v = read m t x
    | Act t (Write _ _) => True
    | Act t (Rmw x old _) => buffer (core_of m t) = [] ∧ old = read m t x
    | Act t (Fence Mfence) => buffer (core_of m t) = []                       (* 3.4 *)
    | Act t (Fence Ofence) => True
    | Act t (Fence Dfence) => buffer (core_of m t) = [] ∧ written (core_of m t) ⊆ persisted m
    | Drain t s => last (buffer (core_of m t)) = Some s                       (* 3.3 *)
    | Persist s =>
        volatile B (address s) = false ∧
        last (pending m (address s)) = Some s ∧                               (* 3.5, 3.6 *)
        after s ⊆ persisted m                                                 (* 3.7 *)
    end.

  (** * What it does *)

  (** The stores that an action puts before the thread's later ones. *)
  Definition newly_ordered m t (a : action) : gset event :=
    match a with
    | Fence (Ofence | Dfence) => written (core_of m t)                        (* 3.8 *)
    | Read x _ | Rmw x _ _ => from_option after ∅ (head (view m t x))         (* 3.9 *)
    | _ => ∅
    end.

  Definition newly_written (e : event) (a : action) : gset event :=
    match a with
    | Write x _ | Rmw x _ _ => if volatile B x then ∅ else {[ e ]}
    | _ => ∅
    end.

  Definition set_core m t c := Memory (<[t := c]> (cores m)) (histories m) (persisted m).
  Definition make_visible m s :=
    Memory (cores m) (<[address s := s :: history m (address s)]> (histories m)) (persisted m).
  Definition set_persisted m X := Memory (cores m) (histories m) X.

  Definition next (m : memory) (l : step) : memory :=
    match l with
    | Act t a =>
        let c := core_of m t in
        let e := (t, clock c) in
        let before := ordered c ∪ newly_ordered m t a in                      (* 3.10 *)
        let with_buffer b :=
          set_core m t (Core (S (clock c)) (written c ∪ newly_written e a) before b) in
        match a with
        | Write x v => with_buffer (NewStore e x v before :: buffer c)
        | Rmw x _ v => make_visible (with_buffer (buffer c)) (NewStore e x v before)
        | _ => with_buffer (buffer c)
        end
    | Drain t s =>
        let c := core_of m t in
        make_visible (set_core m t (Core (clock c) (written c) (ordered c) (removelast (buffer c)))) s
    | Persist s => set_persisted m ({[ name s ]} ∪ persisted m)
    end.

  (** * Runs *)

  Fixpoint run (m : memory) (steps : list step) (m' : memory) : Prop :=
    match steps with
    | [] => m = m'
    | l :: rest => enabled m l ∧ run (next m l) rest m'
    end.

  Definition reachable (m : memory) : Prop := ∃ steps, run reset steps m.
  Definition drained (m : memory) : Prop := ∀ t, buffer (core_of m t) = [].

  Definition actions_of (t : thread) (steps : list step) : list action :=
    omap (λ l, match l with Act u a => if decide (u = t) then Some a else None | _ => None end) steps.

  (** Steps of the hardware alone. *)
  Definition silent (steps : list step) : Prop := ∀ t, actions_of t steps = [].

  Definition machine_allows (actions : list (list action)) (o : observation) : Prop :=
    ∃ before at_crash rest at_end,
      run reset before at_crash ∧ run at_crash rest at_end ∧ drained at_end ∧
      (∀ t, actions_of t (before ++ rest) = actions !!! t) ∧ ∀ x,
      left_by_crash o x = image at_crash x ∧
      seen_at_crash o x = visible at_crash x ∧
      seen_at_end o x = visible at_end x.
End machine.

#[global] Instance store_eq_dec : EqDecision store.
Proof. solve_decision. Defined.
#[global] Instance enabled_dec B m l : Decision (enabled B m l).
Proof. destruct l as [t [| | |[]]| |]; simpl; apply _. Defined.
