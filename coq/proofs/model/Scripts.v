(** Concrete runs, checked by computing. *)
From Perdure Require Export Machine.

(** A step, without the store that it moves: the state decides which that is. *)
Inductive cue := Does (t : thread) (a : action) | Drains (t : thread) | Persists (x : loc).

Definition step_of (m : memory) (c : cue) : option step :=
  match c with
  | Does t a => Some (Act t a)
  | Drains t => Drain t <$> last (buffer (core_of m t))
  | Persists x => Persist <$> last (pending m x)
  end.

Fixpoint play (B : boot) (m : memory) (script : list cue) : option (list step * memory) :=
  match script with
  | [] => Some ([], m)
  | c :: rest =>
      l ← step_of m c;
      if decide (enabled B m l) then prod_map (cons l) id <$> play B (next B m l) rest else None
  end.

Lemma play_run B m script steps m' : play B m script = Some (steps, m') → run B m steps m'.
Proof.
  revert m steps. induction script as [|c script IH]; intros m steps; simpl; [by intros [= <- <-]|].
  intros (l & _ & Hrest)%bind_Some. case_decide; [|done].
  apply fmap_Some in Hrest as ([] & ? & [= -> ->]). split; auto.
Qed.

Definition played (B : boot) (script : list cue) : list step * memory :=
  default ([], reset) (play B reset script).

Lemma played_run B script : run B reset (played B script).1 (played B script).2.
Proof. unfold played. destruct (play _ _ _) as [[]|] eqn:?; [by eapply play_run|done]. Qed.

(** Shows that some run has a property. Only facts about it are computed, never the
    state itself, whose maps hold large proofs. *)
Ltac by_script B script :=
  exists (played B script).1, (played B script).2; split; [apply played_run|];
  split_and?; refine (bool_decide_eq_true_1 _ _); vm_compute; reflexivity.
