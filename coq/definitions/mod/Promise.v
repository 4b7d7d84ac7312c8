(** What MOD promises, as a judge of what a program tells the outside world.
    It is specs/tla/mod/AtomicUpdates.tla with [MaxLost = 1], for power failures. *)
From Perdure Require Export Shadows.

Inductive report (operation : Type) :=
  | Recovered (found : list tree) (* recovery has ended, and this is all that its roots reach *)
  | Committing (op : operation)   (* an update has built its shadow, and is about to commit *)
  | Committed                     (* that update has returned *)
  | Refused                       (* an update found no room, or gave up *)
  | Synced
  | Saw (found : list tree).
Arguments Recovered {_}. Arguments Committing {_}. Arguments Committed {_}.
Arguments Refused {_}. Arguments Synced {_}. Arguments Saw {_}.

Section promise.
  Context (App : application).

  (** The judge keeps the states that a crash may leave, newest first. *)
  Inductive allows : list (state App) → report (operation App) → list (state App) → Prop :=
    | allows_recovered recent s : s ∈ recent → allows recent (Recovered (shape App s)) [s]
    | allows_committing s older op :
        allows (s :: older) (Committing op) (effect App op s :: s :: older)
    | allows_committed s previous older : allows (s :: previous :: older) Committed [s; previous]
    | allows_refused recent : allows recent Refused recent
    | allows_synced s older : allows (s :: older) Synced [s]
    | allows_saw s older : allows (s :: older) (Saw (shape App s)) (s :: older).

  Fixpoint accepts (recent : list (state App)) (reports : list (report (operation App)))
      (last : list (state App)) : Prop :=
    match reports with
    | [] => recent = last
    | r :: later => ∃ recent', allows recent r recent' ∧ accepts recent' later last
    end.

  Definition keeps_promise (first : state App) (reports : list (report (operation App))) : Prop :=
    ∃ last, accepts [first] reports last.
End promise.
