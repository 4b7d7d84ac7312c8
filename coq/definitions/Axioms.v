(** TSO-BEP as axioms (Haria 2019, section 3.3), with the names and the equation
    numbers of litmus/models/*.cat. Three things are put differently here. A
    read-modify-write is one event. An initial value is no event. And a crash is
    given as two sets of events, which herd7 has to infer from an observer. *)
From Perdure Require Export Memory Relations.

Class execution := Execution {
  start : boot;
  threads : list (list action);
  source : event → option event; (* the store that a load reads, if not the initial value *)
  rank : event → nat;            (* orders the stores to each location *)
}.

Section axioms.
  Context {G : execution}.

  (** * Events *)

  Definition label (e : event) : option action := threads !!! e.1 !! e.2.

  Definition location e : loc :=
    match label e with Some (Read x _ | Write x _ | Rmw x _ _) => x | _ => 0 end.
  Definition value_read e : val :=
    match label e with Some (Read _ v | Rmw _ v _) => v | _ => 0 end.
  Definition value_written e : val :=
    match label e with Some (Write _ v | Rmw _ _ v) => v | _ => 0 end.

  Definition Load e := match label e with Some (Read _ _ | Rmw _ _ _) => True | _ => False end.
  Definition Store e := match label e with Some (Write _ _ | Rmw _ _ _) => True | _ => False end.
  Definition Is f e := label e = Some (Fence f).

  Definition Access e := Load e ∨ Store e.
  Definition Atomic e := Load e ∧ Store e.
  Definition Draining e := Is Mfence e ∨ Is Dfence e.
  Definition EpochEnd e := Is Ofence e ∨ Is Dfence e.
  Definition Run e := Access e ∨ Draining e.
  Definition PM e := Store e ∧ volatile start (location e) = false.

  Definition po : relation event := λ a b, a.1 = b.1 ∧ a.2 < b.2.
  Definition ext : relation event := λ a b, a.1 ≠ b.1.
  Definition same_loc : relation event := λ a b, Access a ∧ Access b ∧ location a = location b.

  Definition co : relation event :=
    λ a b, Store a ∧ Store b ∧ location a = location b ∧ rank a < rank b.
  Definition reads_from : relation event := λ w r, Load r ∧ source r = Some w.
  Definition ReadsInitial r := Load r ∧ source r = None.
  Definition from_reads : relation event :=
    (reads_from⁻¹ ⨾ co ∪ᵣ ⦗ReadsInitial⦘ ⨾ same_loc ⨾ ⦗Store⦘) ∩ᵣ (≠).

  (** What herd7 guarantees of every candidate execution. *)
  Record well_formed : Prop := {
    reads_a_store w r : reads_from w r →
      Store w ∧ location w = location r ∧ value_read r = value_written w;
    reads_initial r : ReadsInitial r → value_read r = initial start (location r);
    co_total a b : Store a → Store b → location a = location b → rank a = rank b → a = b;
  }.

  (** * Visibility: x86-TSO *)

  Definition preserved :=
       ⦗Load⦘ ⨾ po ⨾ ⦗Load⦘                                   (* 3.1 *)
    ∪ᵣ ⦗Load⦘ ⨾ po ⨾ ⦗Store⦘                                  (* 3.2 *)
    ∪ᵣ ⦗Store⦘ ⨾ po ⨾ ⦗Store⦘                                 (* 3.3 *)
    ∪ᵣ ⦗Run⦘ ⨾ po ⨾ ⦗Draining⦘ ∪ᵣ ⦗Draining⦘ ⨾ po ⨾ ⦗Run⦘     (* 3.4 *)
    ∪ᵣ ⦗Run⦘ ⨾ po ⨾ ⦗Atomic⦘ ∪ᵣ ⦗Atomic⦘ ⨾ po ⨾ ⦗Run⦘.

  Definition vmo := preserved ∪ᵣ reads_from ∩ᵣ ext ∪ᵣ co ∪ᵣ from_reads.

  (** The cat file's atomicity needs no axiom: a store between the two halves of
      a read-modify-write would close a cycle of [from_reads] and [co]. *)
  Record consistent : Prop := {
    candidate : well_formed;
    coherence : acyclic (po ∩ᵣ same_loc ∪ᵣ reads_from ∪ᵣ co ∪ᵣ from_reads);
    tso : acyclic vmo;
  }.

  (** * Persistency *)

  Definition earlier_epoch := ⦗Store⦘ ⨾ po ⨾ ⦗EpochEnd⦘ ⨾ po ⨾ ⦗Store⦘. (* 3.8 *)
  Definition is_read_by := reads_from.                                  (* 3.9 *)
  Definition then_stores := po ⨾ ⦗Store⦘.                               (* 3.10 *)
  Definition ehb := earlier_epoch ⨾ (is_read_by ∪ᵣ then_stores)^*.

  Definition pmo := (⦗PM⦘ ⨾ (co ∪ᵣ ehb) ⨾ ⦗PM⦘)⁺.                       (* 3.5 to 3.7 *)

  (** A crash falls when the events of [past] have taken effect. *)
  Record crash (past survivors : gset event) : Prop := {
    one_instant : downward_closed vmo (.∈ past);
    were_visible s : s ∈ survivors → PM s ∧ s ∈ past;
    persist_order : downward_closed pmo (.∈ survivors);
    durability s f : PM s → po s f → Is Dfence f → f ∈ past → s ∈ survivors;
  }.

  (** [v] is from the [co]-last store to [x] among [X], or else the initial value. *)
  Definition last_value (X : event → Prop) (x : loc) (v : val) : Prop :=
    let Stores s := X s ∧ Store s ∧ location s = x in
    (∃ s, Stores s ∧ v = value_written s ∧ ∀ s', Stores s' → ¬ co s s')
    ∨ (v = initial start x ∧ ∀ s, ¬ Stores s).

  Definition explains (o : observation) : Prop :=
    consistent ∧ ∃ past survivors, crash past survivors ∧ ∀ x,
      last_value (.∈ survivors) x (left_by_crash o x) ∧
      last_value (.∈ past) x (seen_at_crash o x) ∧
      last_value Store x (seen_at_end o x).
End axioms.

(** Thread [t] does [actions !!! t]. *)
Definition axioms_allow (B : boot) (actions : list (list action)) (o : observation) : Prop :=
  ∃ source rank, explains (G := Execution B actions source rank) o.
