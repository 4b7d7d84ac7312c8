(** Litmus programs, in the instruction set of refimpl/include/perdure/program.h,
    and the results that they have on a given model of memory. *)
From Perdure Require Export Memory.

(** * Programs *)

Inductive operand := Register (r : nat) | Constant (v : val).
Inductive operator := Copy | Add | Sub | And | Or | Xor | Shl | Equal | Unequal | Less.
Record expression := Expression { operation : operator; bits : Z; lhs : operand; rhs : operand }.

(** What an observer can read. *)
Inductive sight := LeftByCrash | SeenAtCrash.

Inductive instruction :=
  | IStore (pointer : operand) (e : expression)
  | ILoad (r : nat) (pointer : operand)
  | IRmw (r : nat) (pointer : operand) (e : expression) (* [e] sees the old value in [r] *)
  | IFence (f : fence)
  | IAssign (r : nat) (e : expression)
  | IBranch (condition : expression) (target : nat)
  | IObserve (s : sight) (r : nat) (pointer : operand).

Record cell := Cell { pointer_to : val; starts_as : val; is_volatile : bool }.

(** One value of an outcome. The observer is numbered after the other threads. *)
Inductive probe := RegisterOf (t : thread) (r : nat) | FinalValue (x : loc).

Record program := Program {
  codes : list (list instruction); (* one for each thread *)
  observer : list instruction;
  cells : list cell;               (* a location is an index into these *)
  initial_registers : list val;    (* each thread has its own copy *)
  probes : list probe;
  unroll : nat;                    (* how often a thread may jump back to any one instruction *)
}.

(** * Arithmetic, in two's complement *)

Section arithmetic.
  Open Scope Z_scope.

  Definition wrap (bits : Z) (v : val) : val :=
    let half := 1 ≪ (bits - 1) in Z.land (v + half) (2 * half - 1) - half.

  Definition operate (o : operator) (bits : Z) (a b : val) : val :=
    match o with
    | Copy => a
    | Add => a + b
    | Sub => a - b
    | And => Z.land a b
    | Or => Z.lor a b
    | Xor => Z.lxor a b
    | Shl => if decide (0 ≤ b < bits) then a ≪ b else 0
    | Equal => Z.b2z (a =? b)
    | Unequal => Z.b2z (negb (a =? b))
    | Less => Z.b2z (a <? b)
    end.
End arithmetic.

(** * One thread *)

Record cpu := Cpu { pc : nat; registers : list val; jumps : list nat (* where it jumped back to *) }.

Inductive discard := UnrollExceeded | BadCondition | BadAddress.

(** A thread ends with its registers, and a program with its probes' values. *)
Inductive ending := Ended (values : list val) | Discarded (why : discard).

(** What a thread does next, and the state that it is then in. *)
Inductive move :=
  | Stops (e : ending)
  | Computes (c : cpu)
  | Stores (x : loc) (v : val) (c : cpu)
  | Fences (f : fence) (c : cpu)
  | Loads (x : loc) (c : val → cpu)
  | Updates (x : loc) (new : val → val) (c : val → cpu)
  | Looks (s : sight) (x : loc) (c : val → cpu).

Definition fetch (c : cpu) (o : operand) : val :=
  match o with Register r => registers c !!! r | Constant v => v end.

Definition evaluate (c : cpu) (e : expression) : val :=
  let word := wrap (bits e) in
  word (operate (operation e) (bits e) (word (fetch c (lhs e))) (word (fetch c (rhs e)))).

Definition onward (c : cpu) : cpu := Cpu (S (pc c)) (registers c) (jumps c).
Definition receive (c : cpu) (r : nat) (v : val) : cpu :=
  Cpu (S (pc c)) (<[r := v]> (registers c)) (jumps c).
Definition jumps_to (c : cpu) (target : nat) : nat := length (filter (.= target) (jumps c)).

Section program.
  Context (P : program).

  Definition fresh_cpu : cpu := Cpu 0 (initial_registers P) [].

  Definition boot_of : boot := {|
    volatile x := from_option is_volatile false (cells P !! x);
    initial x := from_option starts_as 0%Z (cells P !! x);
  |}.

  Definition locate (c : cpu) (pointer : operand) (access : loc → move) : move :=
    match list_find (λ y, pointer_to y = fetch c pointer) (cells P) with
    | Some (x, _) => access x
    | None => Stops (Discarded BadAddress)
    end.

  Definition jump (c : cpu) (target : nat) : move :=
    if decide (pc c < target) then Computes (Cpu target (registers c) (jumps c))
    else if decide (jumps_to c target < unroll P)
    then Computes (Cpu target (registers c) (target :: jumps c))
    else Stops (Discarded UnrollExceeded).

  Definition next_move (code : list instruction) (c : cpu) : move :=
    match code !! pc c with
    | None => Stops (Ended (registers c))
    | Some (IStore p e) => locate c p (λ x, Stores x (evaluate c e) (onward c))
    | Some (ILoad r p) => locate c p (λ x, Loads x (receive c r))
    | Some (IRmw r p e) =>
        locate c p (λ x, Updates x (λ old, evaluate (receive c r old) e) (receive c r))
    | Some (IFence f) => Fences f (onward c)
    | Some (IAssign r e) => Computes (receive c r (evaluate c e))
    | Some (IBranch e target) =>
        match evaluate c e with
        | 0%Z => Computes (onward c)
        | 1%Z => jump c target
        | _ => Stops (Discarded BadCondition)
        end
    | Some (IObserve s r p) => locate c p (λ x, Looks s x (receive c r))
    end.

  (** A thread accepts any value from a load. It is for the model to say which it can get. *)
  Inductive asks : move → option action → cpu → Prop :=
    | asks_nothing c : asks (Computes c) None c
    | asks_write x v c : asks (Stores x v c) (Some (Write x v)) c
    | asks_fence f c : asks (Fences f c) (Some (Fence f)) c
    | asks_read x c v : asks (Loads x c) (Some (Read x v)) (c v)
    | asks_rmw x new c v : asks (Updates x new c) (Some (Rmw x v (new v))) (c v).

  Inductive performs (code : list instruction) (c : cpu) : list action → ending → Prop :=
    | performs_stop e : next_move code c = Stops e → performs code c [] e
    | performs_move a c' actions e :
        asks (next_move code c) a c' → performs code c' actions e →
        performs code c (option_list a ++ actions) e.

  Definition look (o : observation) (s : sight) : loc → val :=
    match s with LeftByCrash => left_by_crash o | SeenAtCrash => seen_at_crash o end.

  Inductive observes (sees : sight → loc → val) (c : cpu) : ending → Prop :=
    | observes_stop e : next_move (observer P) c = Stops e → observes sees c e
    | observes_compute c' e :
        next_move (observer P) c = Computes c' → observes sees c' e → observes sees c e
    | observes_look s x c' e :
        next_move (observer P) c = Looks s x c' → observes sees (c' (sees s x)) e →
        observes sees c e.

  (** * The whole program *)

  Definition probed (ends : list ending) (final : loc → val) (p : probe) : val :=
    match p with
    | RegisterOf t r => match ends !! t with Some (Ended values) => values !!! r | _ => 0%Z end
    | FinalValue x => final x
    end.

  (** A run's outcome; or, if it is discarded, every reason. *)
  Definition results (ends : list ending) (final : loc → val) : list ending :=
    match omap (λ e, match e with Discarded _ => Some e | Ended _ => None end) ends with
    | [] => [Ended (probed ends final <$> probes P)]
    | reasons => reasons
    end.

  (** [allows] is a model: [machine_allows] or [axioms_allow]. *)
  Definition yields (allows : boot → list (list action) → observation → Prop) (r : ending) :=
    ∃ actions ends o observed,
      Forall3 (λ code, performs code fresh_cpu) (codes P) actions ends ∧
      allows boot_of actions o ∧
      observes (look o) fresh_cpu observed ∧
      r ∈ results (ends ++ [observed]) (seen_at_end o).
End program.
