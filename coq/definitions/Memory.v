(** The words that the axioms and the machine have in common. *)
From Perdure Require Export Options.

Notation thread := nat (only parsing).
Notation loc := nat (only parsing).
Notation val := Z (only parsing).

(** How a run begins. *)
Record boot := Boot { volatile : loc → bool; initial : loc → val }.

Inductive fence := Mfence | Ofence | Dfence.

(** What a thread asks of memory, with the answer that it gets. *)
Inductive action :=
  | Read (x : loc) (v : val)
  | Write (x : loc) (v : val)
  | Rmw (x : loc) (old new : val)
  | Fence (f : fence).

Definition stores_to (a : action) (x : loc) : Prop :=
  match a with Write y _ | Rmw y _ _ => y = x | _ => False end.

(** [(t, i)] names action number [i] of thread [t]. *)
Notation event := (thread * nat)%type (only parsing).

(** What can be learnt from a run and one crash in it. As in herd7, the last
    values come from the end of the run, had it gone on. *)
Record observation := Observation {
  left_by_crash : loc → val;
  seen_at_crash : loc → val;
  seen_at_end : loc → val;
}.
