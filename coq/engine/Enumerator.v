(** Every result of a litmus program, by running the machine of Machine.v.

    Two reductions keep the search small. A step that waits for nothing and that no
    other thread can see is taken at once. And a store persists only when a dfence
    needs it, or just before the crash. proofs/engine/ shows that neither loses a result. *)
From Perdure Require Export Litmus Machine Search.

#[global] Instance core_eq_dec : EqDecision core.
Proof. solve_decision. Defined.
#[global] Instance memory_eq_dec : EqDecision memory.
Proof. solve_decision. Defined.
#[global] Instance cpu_eq_dec : EqDecision cpu.
Proof. solve_decision. Defined.
#[global] Instance discard_eq_dec : EqDecision discard.
Proof. solve_decision. Defined.
#[global] Instance ending_eq_dec : EqDecision ending.
Proof. solve_decision. Defined.

(** Drops some sets, each for a subset of it that is kept. *)
Fixpoint minimal (sets : list (gset event)) : list (gset event) :=
  match sets with
  | [] => []
  | X :: rest => X :: filter (λ Y, ¬ X ⊆ Y) (minimal rest)
  end.

Section persisting.
  Context {H : hasher} (B : boot) (m : memory).

  Definition persist_one (locations : list loc) (X : gset event) : list (gset event) :=
    let m := set_persisted m X in
    (λ s, {[ name s ]} ∪ X) <$>
      filter (λ s, enabled B m (Persist s)) (omap (λ x, last (pending m x)) locations).

  (** What [persisted] can grow to if nothing else happens, the smaller sets first. *)
  Definition settlings : list (gset event) :=
    let visible := map_to_list (histories m) in
    descendants (persist_one visible.*1) (S (length (visible ≫= snd))) [persisted m].

  (** The states in which an action can be taken, with no more persisted than it needs. *)
  Definition prepared (t : thread) (a : action) : list memory :=
    let sets := match a with Fence Dfence => settlings | _ => [persisted m] end in
    set_persisted m <$> minimal (filter (λ X, enabled B (set_persisted m X) (Act t a)) sets).
End persisting.

Definition node : Type := list cpu * memory.

Section enumerator.
  Context {H : hasher} (P : program).
  Notation B := (boot_of P).
  Implicit Types (n : node) (m : memory) (t : thread) (c : cpu).

  (** * Bounds, which the proofs show are never met *)

  Definition jumps_left (code : list instruction) c : nat :=
    sum_list_with (λ i, match i with IBranch _ target => unroll P - jumps_to c target | _ => 0 end) code.

  Definition moves_left (code : list instruction) c : nat :=
    jumps_left code c * S (length code) + (length code - pc c).

  Definition steps_left n : nat :=
    sum_list (imap (λ t c, 2 * moves_left (codes P !!! t) c + length (buffer (core_of n.2 t))) n.1).

  (** * Steps *)

  Definition next_moves n : list (thread * move) :=
    imap (λ t c, (t, next_move P (codes P !!! t) c)) n.1.

  Definition act n t (a : option action) c : node :=
    (<[t := c]> n.1, match a with Some a => next B n.2 (Act t a) | None => n.2 end).

  Definition eager_step n '((t, mv) : thread * move) : option node :=
    match mv with
    | Computes c => Some (act n t None c)
    | Stores x v c => Some (act n t (Some (Write x v)) c)
    | Fences Ofence c => Some (act n t (Some (Fence Ofence)) c)
    | _ => None
    end.

  Definition eager n : option node := head (omap (eager_step n) (next_moves n)).

  Definition thread_steps n '((t, mv) : thread * move) : list node :=
    let attempt a c := (λ m, act (n.1, m) t (Some a) c) <$> prepared B n.2 t a in
    match mv with
    | Computes c => [act n t None c]
    | Stores x v c => attempt (Write x v) c
    | Fences f c => attempt (Fence f) c
    | Loads x c => let v := read B n.2 t x in attempt (Read x v) (c v)
    | Updates x new c => let v := read B n.2 t x in attempt (Rmw x v (new v)) (c v)
    | Stops _ | Looks _ _ _ => []
    end.

  Definition drains n : list node :=
    t ← seq 0 (length n.1);
    (λ s, (n.1, next B n.2 (Drain t s))) <$> option_list (last (buffer (core_of n.2 t))).

  Definition successors n : list node :=
    match eager n with Some n' => [n'] | None => (next_moves n ≫= thread_steps n) ++ drains n end.

  (** * The crash *)

  Definition sights m (s : sight) : loc → val :=
    match s with LeftByCrash => image B m | SeenAtCrash => visible B m end.

  Fixpoint observe (sees : sight → loc → val) (fuel : nat) c : option ending :=
    match next_move P (observer P) c, fuel with
    | Stops e, _ => Some e
    | Computes c', S fuel => observe sees fuel c'
    | Looks s x c', S fuel => observe sees fuel (c' (sees s x))
    | _, _ => None
    end.

  (** How the observer can end if the crash falls now. *)
  Definition observations m : list ending :=
    match observer P with
    | [] => [Ended (initial_registers P)]
    | _ =>
        let fuel := moves_left (observer P) (fresh_cpu P) in
        omap (λ X, observe (sights (set_persisted m X)) fuel (fresh_cpu P)) (settlings B m)
    end.

  Definition crashes n : list ending :=
    match eager n with Some _ => [] | None => observations n.2 end.

  (** * The end of the run *)

  Definition stopped m '((t, mv) : thread * move) : option ending :=
    match mv, buffer (core_of m t) with Stops e, [] => Some e | _, _ => None end.

  Definition finish n : option (ending → list ending) :=
    ends ← mapM (stopped n.2) (next_moves n);
    Some (λ observed, results P (ends ++ [observed]) (visible B n.2)).

  Definition first_node : node := ((λ _, fresh_cpu P) <$> codes P, reset).

  Definition enumerate : list ending :=
    search successors crashes finish (S (steps_left first_node)) [(first_node, [])].
End enumerator.
