(** The crash-aware logic and MOD. The statements rest on definitions/logic and
    definitions/mod alone; docs/logic.md is the guide. *)
From Perdure Require Publisher Protocol Datatypes Assertions.
From Perdure Require Adequacy Termination Tutorial Scheduler Atomicity Instances Refutation.

Module Durability.
  Import Publisher Protocol Datatypes Scheduler.

  (** * The logic *)

  (** What the logic proves holds of every run of the machine, through any number of
      crashes, those during recovery included. Only the premise is defined with Iris. *)
  Theorem adequacy {note job A} (main : job → program note A) safe post :
    Assertions.provable main safe post → crash_safe main safe post.
  Proof. apply Adequacy.adequacy. Qed.

  (** Safety is not bought by stopping: if the power stays on, any run can reach its end. *)
  Theorem never_stuck {note job A} (main : job → program note A) base w :
    arises main base w → ∃ w' result, rtc proceeds w w' ∧ still_to_run w' = Return result.
  Proof. apply Termination.never_stuck. Qed.

  (** With an ofence, a flag never survives without its data, and only 42 is ever told. *)
  Theorem publishing_is_safe : crash_safe (publisher Ofence) published (λ _ _ _, True).
  Proof. apply adequacy, Tutorial.publisher_provable. Qed.

  Example publishing_across_a_crash : published [] blank ∧ can_tell (publisher Ofence) blank [42%Z].
  Proof. split; [done|]. by_playing () [Steps 4; Persists [flag]; CrashInto (); UntilTold 1]. Qed.

  (** With an mfence in its place, the same crash loses the data and keeps the flag. *)
  Theorem publishing_needs_ofence : can_tell (publisher Mfence) blank [0%Z].
  Proof. by_playing () [Steps 4; Persists [flag]; CrashInto (); UntilTold 1]. Qed.

  (** * MOD *)

  (** For any functional application, pool and allocator, any updates and any crashes,
      recovery finds exactly a committed state. It lacks at most the last update that
      returned, and nothing from before a sync or a recovery. *)
  Theorem mod_is_failure_atomic L App first :
    functional App → shape App first = replicate (slots L) Null → failure_atomic L App AfterNextFence first.
  Proof. apply Atomicity.mod_failure_atomic. Qed.

  (** Recovery and sync free all that the roots do not reach, and nothing else.
      After an update, part of it may be retired instead. *)
  Theorem mod_collects_exactly L App first base w st :
    functional App → shape App first = replicate (slots L) Null →
    formatted L base → arises (client L App AfterNextFence) base w → still_to_run w = Return st →
    no_leak L (current_job w) st (in_view w).
  Proof. intros HApp Hfirst. by apply (Atomicity.mod_collects L App first). Qed.

  (** The stack, the path-copying tree, and siblings of any such type, are functional. *)
  Theorem datatypes_are_functional :
    functional_datatype stack ∧ (∀ depth, functional_datatype (search_tree depth)) ∧
    ∀ D count, functional_datatype D → functional_datatype (siblings D count).
  Proof.
    auto using Instances.stack_functional, Instances.search_tree_functional, Instances.siblings_functional.
  Qed.

  (** So they meet both premises above, and all three commits are atomic on them. *)
  Theorem datatypes_are_failure_atomic L D :
    functional_datatype D →
    failure_atomic L (one_at_each_root D) AfterNextFence (replicate (slots L) (empty_value D)).
  Proof.
    intros. apply mod_is_failure_atomic;
      [by apply Instances.one_at_each_root_functional|by apply Instances.shape_of_empties].
  Qed.

  (** CommitSingle. Three pushes fit in two blocks, so one is reused. The crash undoes
      the last push, which had returned: the bound of one lost update is exact. *)
  Example one_update_can_be_lost :
    let cells := tree_of stack in let call m := [Call 0 m] in
    formatted (Layout 1 4 2) blank ∧
    can_tell (client (Layout 1 4 2) (one_at_each_root stack) AfterNextFence) blank
      [Recovered [Null]; Committing (call (Push 1)); Committed; Committing (call (Push 2)); Committed;
       Committing (call Pop); Committed; Synced; Committing (call (Push 3)); Committed;
       Saw [cells [3; 1]%Z]; Recovered [cells [1%Z]]].
  Proof.
    intros cells call. split; [done|].
    by_playing [Update (call (Push 1)); Update (call (Push 2)); Update (call Pop); Sync; Update (call (Push 3)); Look]
      [UntilTold 11; CrashInto []; UntilTold 12].
  Qed.

  (** CommitSiblings. The crash falls just after the parent's word persists. *)
  Example siblings_commit_together :
    let both := [Call 0 [Call 0 (Push 1); Call 1 (Push 2)]] in
    can_tell (client (Layout 1 4 3) (one_at_each_root (siblings stack 2)) AfterNextFence) blank
      [Recovered [Null]; Committing both; Recovered [Tree [] [Tree [1%Z] [Null]; Tree [2%Z] [Null]]]].
  Proof.
    intros both. by_playing [Update both] [UntilTold 2; Steps 3; Persists [root_word 0]; CrashInto []; UntilTold 3].
  Qed.

  (** CommitUnrelated. A crash keeps one root and not the other, and recovery is cut short
      as it stores them. The next recovery finishes the commit. *)
  Example torn_roots_are_mended :
    let main := client (Layout 2 6 3) (one_at_each_root stack) AfterNextFence in
    let both := [Call 0 (Push 1); Call 1 (Push 2)] in
    ∃ torn w, arises main blank torn ∧ roots_in (Layout 2 6 3) (if_crashed torn) = [1%Z; null] ∧
      rtc (evolves main) torn w ∧
      told w = [Recovered [Null; Null]; Committing both; Recovered [Tree [1%Z] [Null]; Tree [2%Z] [Null]]].
  Proof.
    intros main both. set (torn := play main blank [Update both] [UntilTold 2; Steps 7; Persists [root_word 0]]).
    exists torn, (make_all main [CrashInto []; Steps 19; CrashInto []; UntilTold 3] torn).
    split_and!; [apply play_arises|by vm_compute|apply make_all_legal|by vm_compute].
  Qed.

  (** Collection, with sharing. After a crash, trees of four nodes and of three take up
      six blocks. Recovery counts two references to the shared one, and frees the other four. *)
  Example shared_nodes_are_kept :
    let main := client (Layout 2 6 10) (one_at_each_root (search_tree 8)) AfterNextFence in
    ∃ w, arises main blank w ∧
      match still_to_run w with Return st => counts st 2%Z = 2%Z ∧ free st = [1; 3; 9; 10]%Z | _ => False end.
  Proof.
    intros main. eexists. split; [apply (play_arises main blank
      [Update [Call 0 2%Z; Call 0 1%Z; Call 0 3%Z; Assign 1 0; Call 0 4%Z]] [UntilTold 3; CrashInto []; UntilTold 4])|].
    by vm_compute.
  Qed.

  (** * The commit as printed *)

  (** Figure 4.9a frees the old version at once. Insert 1, sync, insert 2, begin to insert
      3, and crash: recovery finds a tree with only 3 in it, which no update ever made. *)
  Theorem printed_commit_is_not_atomic :
    let L := Layout 1 5 6 in let App := one_at_each_root (search_tree 8) in
    can_tell (client L App AsPrinted) blank
      [Recovered [Null]; Committing [Call 0 1%Z]; Committed; Synced; Committing [Call 0 2%Z]; Committed;
       Committing [Call 0 3%Z]; Recovered [Tree [3%Z] [Null; Null]]] ∧
    ¬ failure_atomic L App AsPrinted [Leaf].
  Proof. exact Refutation.printed_commit_fails. Qed.
End Durability.
