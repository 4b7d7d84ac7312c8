(** Runs that meet the premises of the headline theorems, and show where they stop. *)
From Perdure Require Export Scripts Soundness Figure34 Publish.

Section publish.
  Import Publish.

  Definition publish_script (f : fence) (hardware : list cue) : list cue :=
    [Does 0 (Write data 1); Drains 0; Does 0 (Fence f); Does 0 (Write flag 1); Drains 0] ++ hardware.

  Lemma flag_can_persist :
    ∃ steps m, run zeroed reset steps m ∧ actions_of 0 steps = actions Ofence ∧ (0, 2) ∈ persisted m.
  Proof. by_script zeroed (publish_script Ofence [Persists data; Persists flag]). Qed.

  Lemma mfence_orders_nothing :
    ∃ steps m, run zeroed reset steps m ∧ actions_of 0 steps = actions Mfence ∧
      image zeroed m data = 0%Z ∧ image zeroed m flag = 1%Z.
  Proof. by_script zeroed (publish_script Mfence [Persists flag]). Qed.

  Lemma ofence_saves_nothing :
    ∃ steps m, run zeroed reset steps m ∧ actions_of 0 steps = actions Ofence ∧
      visible zeroed m flag = 1%Z ∧ image zeroed m data = 0%Z.
  Proof. by_script zeroed (publish_script Ofence []). Qed.

  Lemma dfence_can_pass :
    ∃ steps m, run zeroed reset steps m ∧ actions_of 0 steps = actions Dfence ∧
      image zeroed m data = 1%Z.
  Proof.
    by_script zeroed
      [Does 0 (Write data 1); Drains 0; Persists data; Does 0 (Fence Dfence); Does 0 (Write flag 1)].
  Qed.
End publish.

Section figure_3_4.
  Import Figure34.

  Definition relay_script : list cue :=
    [Does 1 (Read flag1 0);
     Does 0 (Write data 1); Does 0 (Fence Ofence); Does 0 (Write flag1 1); Drains 0; Drains 0;
     Does 1 (Read flag1 1); Does 1 (Write flag2 1); Drains 1;
     Does 2 (Read flag2 1); Does 2 (Write ptr 1); Drains 2;
     Persists data; Persists ptr].

  Lemma pointer_can_outlive_flags :
    ∃ o, axioms_allow zeroed (actions 1 0) o ∧
      left_by_crash o ptr = 1%Z ∧ left_by_crash o flag1 = 0%Z ∧ left_by_crash o flag2 = 0%Z.
  Proof.
    destruct (run_allowed _ _ _ (actions 1 0) (played_run zeroed relay_script)) as [at_end Hallowed].
    - intros [|[|[|t]]]; by vm_compute.
    - eexists. split; [exact Hallowed|]. by vm_compute.
  Qed.
End figure_3_4.
