(** The words in which isolation and noninterference are stated. *)
From Perdure Require Export VmSystem.
#[local] Open Scope N_scope.

Section security.
  Context {D : design}.
  Implicit Types (s : state D) (op : operation D) (p : process) (k : key).

  Definition reachable s : Prop := ∃ garbage ops, s = after D garbage ops.

  (** * Isolation *)

  Definition resident s k (f : frame) : Prop := frame_of (mappings (os s) !! k) = Some f.

  (** What a page holds, wherever it is. One that is not mapped holds zeros. *)
  Definition contents s k : offset → word := word_at (data s) (home k (mappings (os s) !! k)).

  (** The process has the frame, with leave for this kind of access. To store to
      it, the process must have it alone. *)
  Definition granted s p (kind : kind) (f : frame) : Prop :=
    ∃ v m, mappings (os s) !! (p, v) = Some m ∧ resident s (p, v) f ∧
      permits (allowed m) kind = true ∧
      (kind = Store → ∀ k, resident s k f → k = (p, v)).

  (** The process whose device is at work. *)
  Definition driver op : option process :=
    match op with Drive p _ | UserAccess p _ _ => Some p | _ => None end.

  Definition justified s op (e : event) : Prop :=
    match e with Reached p kind f _ => driver op = Some p ∧ granted s p kind f | _ => True end.

  Definition isolated s : Prop :=
    ∀ op, ∃ events, log (operate s op) = events ++ log s ∧ Forall (justified s op) events.

  (** The one process whose pages an operation is meant to fill, empty or write. *)
  Definition affected op : option process :=
    match op with
    | Call (Munmap p _ _ | Exit p | Fork _ p) => Some p
    | _ => driver op
    end.

  (** The entries of a process's own tables: the words that it can load. *)
  Definition user_tables s p (a : slot) : entry :=
    from_option entry_of_word (Leaf Absent) (answer s p (Request Load a.1 a.2 0)).

  (** * Noninterference

      Some processes, the insiders, pool all that they learn. *)

  Context (insider : process → bool).

  (** They see everything but the words that others load and store: every system
      call with the frames that it uses, every address, and every hit in the AVC. *)
  Definition seen (e : event) : bool := match e with Answered p _ => insider p | _ => true end.
  Definition observed s : list event := List.filter seen (log s).

  (** Two devices store different words, but neither lets a word choose an address.
      One that did would give the word away through any shared cache. *)
  Inductive same_addresses : device → device → Prop :=
    | same_Stop : same_addresses Stop Stop
    | same_Ask kind v o w w' next next' :
        same_addresses (next None) (next' None) →
        (∀ x x', same_addresses (next (Some x)) (next' (Some x'))) →
        same_addresses (Ask (Request kind v o w) next) (Ask (Request kind v o w') next').

  (** Two operations that differ only in outsiders' secrets. A fork hands the parent's
      memory to the child, so no outsider forks an insider. *)
  Inductive alike : operation D → operation D → Prop :=
    | alike_outsider p d d' :
        insider p = false → same_addresses d d' → alike (Drive p d) (Drive p d')
    | alike_same op :
        (∀ p, driver op = Some p → insider p = true) →
        (∀ p child, op = Call (Fork p child) → insider child = true → insider p = true) →
        alike op op.
End security.
