(** The enumerator against the axioms, and a test run inside Coq. *)
From Perdure Require Export Enumeration Soundness Completeness Publish.

Lemma yields_either P r : yields P machine_allows r ↔ yields P axioms_allow r.
Proof.
  split; intros (actions & ends & o & observed & ? & ? & ?); exists actions, ends, o, observed;
    auto using soundness, completeness.
Qed.

Lemma publish_outcomes r :
  yields (Publish.test Ofence) axioms_allow r ↔ r ∈ [Ended [0; 0]; Ended [1; 0]; Ended [1; 1]]%Z.
Proof.
  rewrite <-yields_either, <-(elem_of_enumerate (H := λ _ _, 1%positive)).
  apply elem_of_Permutation_proper. refine (bool_decide_eq_true_1 _ _). by vm_compute.
Qed.
