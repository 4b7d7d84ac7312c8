(** The headline theorems. Their statements use only what is under definitions/, and
    [enumerate], of which they say all that matters. docs/proofs.md is the guide. *)
From Perdure Require Completeness Fences Relay Witnesses Outcomes.

Module TsoBep.
  Import Axioms Machine Figure34 Publish.

  (** * The machine and the axioms *)

  (** For any number of threads and any finite run, whatever a crash of the machine
      leaves, the axioms allow. *)
  Theorem crash_states_are_allowed B steps m :
    run B reset steps m →
    ∃ actions at_end, (∀ t, actions_of t steps = actions !!! t) ∧
      axioms_allow B actions (Observation (image B m) (visible B m) at_end).
  Proof. apply Soundness.crash_states_are_allowed. Qed.

  (** They allow it together with all that the rest of the run would have seen. *)
  Theorem soundness B actions o : machine_allows B actions o → axioms_allow B actions o.
  Proof. apply Soundness.soundness. Qed.

  (** The machine reaches everything that the axioms allow. *)
  Theorem completeness B actions o : axioms_allow B actions o → machine_allows B actions o.
  Proof. apply Completeness.completeness. Qed.

  (** * Fences *)

  (** If a store after an ofence or a dfence has persisted, so has each of its thread's
      persistent stores before the fence. *)
  Theorem ofence_orders B steps m t i j k a x f :
    run B reset steps m → i < j < k →
    actions_of t steps !! i = Some a → stores_to a x → volatile B x = false →
    actions_of t steps !! j = Some (Fence f) → f ≠ Mfence →
    (t, k) ∈ persisted m → (t, i) ∈ persisted m.
  Proof. intros. by eapply Fences.ofence_orders. Qed.

  (** Such a store can persist. *)
  Example flag_can_persist :
    ∃ steps m, run zeroed reset steps m ∧ actions_of 0 steps = Publish.actions Ofence ∧
      (0, 2) ∈ persisted m.
  Proof. apply Witnesses.flag_can_persist. Qed.

  (** An mfence does not do: a crash can keep the flag and lose the data. *)
  Example mfence_orders_nothing :
    ∃ steps m, run zeroed reset steps m ∧ actions_of 0 steps = Publish.actions Mfence ∧
      image zeroed m Publish.data = 0%Z ∧ image zeroed m Publish.flag = 1%Z.
  Proof. apply Witnesses.mfence_orders_nothing. Qed.

  (** Once a thread has passed a dfence, each of its persistent stores before it has persisted. *)
  Theorem dfence_persists B steps m t i j a x :
    run B reset steps m → i < j →
    actions_of t steps !! i = Some a → stores_to a x → volatile B x = false →
    actions_of t steps !! j = Some (Fence Dfence) →
    (t, i) ∈ persisted m.
  Proof. intros. by eapply Fences.dfence_persists. Qed.

  (** A thread can always pass a dfence, with no help from any other. *)
  Theorem dfence_completes B m t :
    reachable B m →
    ∃ steps m', run B m steps m' ∧ silent steps ∧ enabled B m' (Act t (Fence Dfence)).
  Proof. apply Fences.dfence_completes. Qed.

  (** One does here, and its data is then safe. *)
  Example dfence_can_pass :
    ∃ steps m, run zeroed reset steps m ∧ actions_of 0 steps = Publish.actions Dfence ∧
      image zeroed m Publish.data = 1%Z.
  Proof. apply Witnesses.dfence_can_pass. Qed.

  (** An ofence does not do: a crash can lose the data although the flag was visible. *)
  Example ofence_saves_nothing :
    ∃ steps m, run zeroed reset steps m ∧ actions_of 0 steps = Publish.actions Ofence ∧
      visible zeroed m Publish.flag = 1%Z ∧ image zeroed m Publish.data = 0%Z.
  Proof. apply Witnesses.ofence_saves_nothing. Qed.

  (** * Figure 3.4 of Haria 2019 *)

  (** If the third thread's pointer survives, so does the first thread's data, however long
      the threads spin and even if the flags are volatile. *)
  Theorem figure_3_4 B spins1 spins2 o :
    (∀ x, initial B x = 0%Z) → volatile B Figure34.data = false →
    axioms_allow B (Figure34.actions spins1 spins2) o →
    left_by_crash o Figure34.ptr = 1%Z → left_by_crash o Figure34.data = 1%Z.
  Proof. apply Relay.figure_3_4. Qed.

  (** The pointer can survive, and can do so without either flag. *)
  Example pointer_can_outlive_flags :
    ∃ o, axioms_allow zeroed (Figure34.actions 1 0) o ∧ left_by_crash o Figure34.ptr = 1%Z ∧
      left_by_crash o Figure34.flag1 = 0%Z ∧ left_by_crash o Figure34.flag2 = 0%Z.
  Proof. apply Witnesses.pointer_can_outlive_flags. Qed.

  (** * The engine *)

  (** For every litmus program, [--engine coq] lists exactly the results that it has on the
      machine, which are those that it has under the axioms. *)
  Theorem enumerator_is_exact (hash : Search.hasher) P r :
    (r ∈ Enumerator.enumerate P ↔ yields P machine_allows r) ∧
    (r ∈ Enumerator.enumerate P ↔ yields P axioms_allow r).
  Proof. by rewrite <-Outcomes.yields_either, Enumeration.elem_of_enumerate. Qed.

  (** Publishing with an ofence has three outcomes: never the flag without the data. *)
  Example publish_outcomes r :
    yields (Publish.test Ofence) axioms_allow r ↔ r ∈ [Ended [0; 0]; Ended [1; 0]; Ended [1; 1]]%Z.
  Proof. apply Outcomes.publish_outcomes. Qed.
End TsoBep.
