(** Programs of one thread, run on the machine of Machine.v, with crashes.

    Every location is persistent. What a program keeps in DRAM is in its Coq
    variables, which a crash destroys. *)
From Perdure Require Export Machine.

Notation contents := (loc → val) (only parsing).

(** * Programs *)

(** [k] is what the program does next. A [note] goes to the outside world, which
    no crash makes forget it. *)
Inductive program (note A : Type) :=
  | Return (a : A)
  | Load (x : loc) (k : val → program note A)
  | Store (x : loc) (v : val) (k : program note A)
  | Barrier (f : fence) (k : program note A)
  | Pick (k : nat → program note A) (* any number at all *)
  | Tell (n : note) (k : program note A).
Arguments Return {_ _}. Arguments Load {_ _}. Arguments Store {_ _}.
Arguments Barrier {_ _}. Arguments Pick {_ _}. Arguments Tell {_ _}.

(** These give programs the notations [x ← p; q] and [p ;; q], and [mapM]. *)
#[global] Instance program_ret {note} : MRet (program note) := @Return note.
#[global] Instance program_bind {note} : MBind (program note) := λ A B next,
  fix go p :=
    match p with
    | Return a => next a
    | Load x k => Load x (λ v, go (k v))
    | Store x v k => Store x v (go k)
    | Barrier f k => Barrier f (go k)
    | Pick k => Pick (λ i, go (k i))
    | Tell n k => Tell n (go k)
    end.

Section instructions.
  Context {note : Type}.

  Definition load (x : loc) : program note val := Load x Return.
  Definition write (x : loc) (v : val) : program note unit := Store x v (Return ()).
  Definition barrier (f : fence) : program note unit := Barrier f (Return ()).
  Definition pick : program note nat := Pick Return.
  Definition tell (n : note) : program note unit := Tell n (Return ()).

  Fixpoint load_words (x : loc) (count : nat) : program note (list val) :=
    match count with
    | 0 => Return []
    | S count => v ← load x; vs ← load_words (S x) count; Return (v :: vs)
    end.

  Fixpoint write_words (x : loc) (vs : list val) : program note unit :=
    match vs with
    | [] => Return ()
    | v :: vs => write x v ;; write_words (S x) vs
    end.
End instructions.

(** * Runs *)

Definition the_thread : thread := 0.
Definition booted (base : contents) : boot := Boot (λ _, false) base.

Inductive acts {note A} : program note A → action → program note A → Prop :=
  | acts_load x k v : acts (Load x k) (Read x v) (k v)
  | acts_store x v k : acts (Store x v k) (Write x v) k
  | acts_barrier f k : acts (Barrier f k) (Fence f) k.

Definition of_hardware (l : step) : Prop :=
  match l with Act _ _ => False | Drain t _ => t = the_thread | Persist _ => True end.

Section worlds.
  (** Each time that the power comes on, [main] starts on a job, which can be any. *)
  Context {note job A : Type} (main : job → program note A).

  Record world := World {
    at_boot : contents;
    machine : memory;
    current_job : job;
    still_to_run : program note A;
    told : list note; (* since the very first boot, oldest first *)
  }.

  Definition in_view (w : world) : contents := read (booted (at_boot w)) (machine w) the_thread.
  Definition if_crashed (w : world) : contents := image (booted (at_boot w)) (machine w).

  Definition power_on (base : contents) (j : job) (notes : list note) : world :=
    World base reset j (main j) notes.

  Inductive proceeds : world → world → Prop :=
    | by_acting base m j p notes a p' :
        acts p a p' → enabled (booted base) m (Act the_thread a) →
        proceeds (World base m j p notes)
          (World base (next (booted base) m (Act the_thread a)) j p' notes)
    | by_hardware base m j p notes l :
        of_hardware l → enabled (booted base) m l →
        proceeds (World base m j p notes) (World base (next (booted base) m l) j p notes)
    | by_picking base m j k notes i :
        proceeds (World base m j (Pick k) notes) (World base m j (k i) notes)
    | by_telling base m j n k notes :
        proceeds (World base m j (Tell n k) notes) (World base m j k (notes ++ [n])).

  Inductive evolves (w : world) : world → Prop :=
    | by_proceeding w' : proceeds w w' → evolves w w'
    | by_crashing j : evolves w (power_on (if_crashed w) j (told w)).

  (** [w] can come about, in any number of steps and crashes, from memory that holds [base]. *)
  Definition arises (base : contents) (w : world) : Prop :=
    ∃ j, rtc evolves (power_on base j []) w.

  (** If [safe] holds at first, it holds at every instant of what has been told and
      what a crash would leave. And whenever [main] returns, [post] holds. *)
  Definition crash_safe (safe : list note → contents → Prop)
      (post : job → A → contents → Prop) : Prop :=
    ∀ base w, safe [] base → arises base w →
      safe (told w) (if_crashed w) ∧
      ∀ a, still_to_run w = Return a → post (current_job w) a (in_view w).

  Definition can_tell (base : contents) (notes : list note) : Prop :=
    ∃ w, arises base w ∧ told w = notes.
End worlds.
Arguments world : clear implicits.

Definition blank : contents := λ _, 0%Z.
