(** Whatever the machine does, the axioms allow. The execution is read off the
    whole run first, and the run is then replayed against it. *)
From Perdure Require Export Represents Consistency.

(** The events of a run in the order in which they take effect, newest first. *)
Fixpoint effects (B : boot) (m : memory) (steps : list step) : list event :=
  match steps with [] => [] | l :: rest => effects B (next B m l) rest ++ effect m l end.

(** The store that a load finds when the run comes to it. *)
Fixpoint source_in (B : boot) (m : memory) (steps : list step) (e : event) : option event :=
  match steps with
  | [] => None
  | l :: rest =>
      let later := source_in B (next B m l) rest e in
      match l with
      | Act t (Read x _ | Rmw x _ _) =>
          if decide (e = next_event m t) then name <$> head (view m t x) else later
      | _ => later
      end
  end.

Definition execution_of (B : boot) (actions : list (list action)) (steps : list step) : execution :=
  Execution B actions (source_in B reset steps) (time (effects B reset steps)).

Lemma effects_app B m steps m' rest :
  run B m steps m' → effects B m (steps ++ rest) = effects B m' rest ++ effects B m steps.
Proof.
  revert m. induction steps as [|l steps IH]; intros m; simpl.
  - intros ->. by rewrite (right_id [] (++)).
  - intros [_ ->%IH]. by rewrite (assoc (++)).
Qed.

Lemma actions_exist steps : ∃ actions : list (list action), ∀ t, actions_of t steps = actions !!! t.
Proof.
  assert (∃ n, ∀ t, n ≤ t → actions_of t steps = []) as [n Hn].
  { induction steps as [|[u a| |] steps [n IH]]; [by exists 0| |by exists n..].
    exists (S u + n). intros t ?. simpl. rewrite decide_False by lia. apply IH. lia. }
  exists ((λ t, actions_of t steps) <$> seq 0 n). intros t.
  rewrite list_lookup_total_alt, list_lookup_fmap. destruct (decide (t < n)).
  - by rewrite lookup_seq_lt.
  - rewrite lookup_seq_ge, Hn by lia. done.
Qed.

Section replay.
  Context {G : execution}.

  (** What is left of the execution is what [steps] will do. *)
  Definition foretells (m : memory) (steps : list step) : Prop :=
    (∀ t, drop (clock (core_of m t)) (threads !!! t) = actions_of t steps) ∧
    ∀ e, clock (core_of m e.1) ≤ e.2 → source e = source_in start m steps e.

  Lemma foretells_next m l steps : foretells m (l :: steps) → foretells (next start m l) steps.
  Proof.
    intros [Hactions Hsource]. split.
    - intros t. rewrite clock_next, <-drop_drop, Hactions. change (l :: steps) with ([l] ++ steps).
      rewrite actions_of_app. by induction (actions_of t [l]).
    - intros e. rewrite clock_next. intros He. rewrite Hsource by lia.
      destruct l as [t []| |]; try done; cbn [source_in]; (case_decide; [subst e|done]);
        simpl in He; rewrite decide_True in He by done; simpl in He; lia.
  Qed.

  Lemma foretells_agrees m t a steps : foretells m (Act t a :: steps) → agrees m t a.
  Proof.
    intros [Hactions Hsource]. assert (label (next_event m t) = Some a) as Hlabel.
    { unfold label. simpl. rewrite <-(Nat.add_0_r (clock _)), <-lookup_drop, Hactions.
      simpl. by rewrite decide_True. }
    split; [done|]. unfold Load, location. rewrite Hlabel, Hsource by done.
    destruct a; try done; cbn [source_in]; by rewrite decide_True.
  Qed.

  (** Each step agrees with the execution, which foretold it, and so keeps the invariant. *)
  Lemma replay done m steps m' rest :
    represents done m → foretells m (steps ++ rest) → run start m steps m' →
    represents (effects start m steps ++ done) m' ∧ foretells m' rest.
  Proof.
    revert done m. induction steps as [|l steps IH]; intros done m Hm Hfuture; [by intros <-|].
    intros [? Hrun]. cbn [effects]. rewrite <-(assoc (++)).
    apply IH; [|by apply foretells_next|done]. destruct l.
    - eauto using represents_act, foretells_agrees.
    - by apply represents_drain.
    - by apply represents_persist.
  Qed.

  Lemma represents_complete done m :
    represents done m → foretells m [] → drained m → ∀ e, Run e → e ∈ done.
  Proof.
    intros Hm [Hactions _] Hdrained e He. eapply (empty_buffer_iff _ _ e.1 Hm); [done..|].
    assert (is_Some (label e)) as Hin_thread%lookup_lt_is_Some by (apply not_eq_None_Some; by_kind).
    specialize (Hactions e.1). apply (f_equal length) in Hactions.
    rewrite length_of_drop in Hactions. split; simpl in *; lia.
  Qed.

  (** Any state is a crash in the sense of the axioms. *)
  Lemma represents_crash done m :
    represents done m → respects_vmo done → crash (list_to_set done) (persisted m).
  Proof.
    intros [_ _ _ [Hvisible Hclosed Hfenced]] Hvmo.
    split; unfold downward_closed; try setoid_rewrite elem_of_list_to_set; [|done| |done].
    - (* What is done is closed under [vmo]. *)
      intros a b Hab Hb. by eapply (precedes_elem done a b), Hvmo.
    - (* What has persisted is closed under each step of [pmo]. *)
      assert (∀ a b, (⦗PM⦘ ⨾ (co ∪ᵣ ehb) ⨾ ⦗PM⦘) a b → b ∈ persisted m → a ∈ persisted m) as Hstep.
      { intros a b (Ha & Hab & _)%sequence_only Hb. apply (Hclosed a b); [|done]. split; [done|].
        destruct Hab as [Hco|Hehb]; [left|by right]. split; [|apply Hco].
        apply Hvmo; [by right; right; left|by apply Hvisible]. }
      induction 1; eauto.
  Qed.
End replay.

Lemma foretells_reset B actions steps :
  (∀ t, actions_of t steps = actions !!! t) →
  foretells (G := execution_of B actions steps) reset steps.
Proof. intros Hactions. split; [|done]. intros t. by rewrite Hactions. Qed.

Lemma run_represents B steps m :
  run B reset steps m →
  ∃ (G : execution) done, start = B ∧ represents done m ∧ ∀ t, threads !!! t = actions_of t steps.
Proof.
  intros Hrun. destruct (actions_exist steps) as [actions Hactions].
  pose (G := execution_of B actions steps). exists G. eexists. split_and!; [done| |by symmetry].
  apply (replay [] reset steps m []); [apply represents_reset| |done].
  rewrite (right_id [] (++)). by apply foretells_reset.
Qed.

(** The state at the end gives a schedule of the whole execution, which is therefore consistent.
    The state at the crash gives the two sets of events that the axioms ask for. *)
Theorem soundness B actions o : machine_allows B actions o → axioms_allow B actions o.
Proof.
  intros (before & m1 & rest & m2 & Hbefore & Hrest & Hdrained & Hactions & Ho).
  pose (G := execution_of B actions (before ++ rest)).
  exists source, rank. change (@explains G o).

  (* Replay the run to the crash, and on to its end. *)
  destruct (replay [] reset before m1 rest) as [Hm1 Hforetold1];
    [apply represents_reset|by apply foretells_reset|done|].
  rewrite (right_id [] (++)) in Hm1.
  destruct (replay _ m1 rest m2 [] Hm1) as [Hm2 Hforetold2];
    [by rewrite (right_id [] (++))|done|].

  (* By then every event has taken effect, in an order that respects [vmo]. *)
  pose proof (scheduled _ _ Hm2) as Hschedule.
  pose proof (represents_complete _ _ Hm2 Hforetold2 Hdrained) as Hcomplete.
  assert (∀ e, rank e = time (effects B m1 rest ++ effects B reset before) e) as Hrank.
  { intros e. by rewrite <-effects_app. }
  pose proof (schedule_respects_vmo _ Hschedule Hcomplete Hrank) as Hvmo2.
  pose proof (respects_vmo_app _ _ Hschedule Hvmo2) as Hvmo1.

  split; [by eapply schedule_consistent|]. eexists _, _.
  split; [by apply (represents_crash _ m1 Hm1)|].
  intros x. destruct (Ho x) as (-> & -> & ->). split_and!.
  - (* What the crash leaves. *)
    by apply (image_last_value _ _ _ Hm1).
  - (* What was visible then. *)
    apply (visible_last_value _ _ _ _ Hm1 Hvmo1). intros. apply elem_of_list_to_set.
  - (* What is visible at the end. *)
    apply (visible_last_value _ _ _ _ Hm2 Hvmo2). intros e Hstore. split; [|done].
    intros _. apply Hcomplete. by left; right.
Qed.

(** A crash state needs no help from the rest of the run: draining the buffers will do. *)
Lemma run_allowed B steps m actions :
  run B reset steps m → (∀ t, actions_of t steps = actions !!! t) →
  ∃ at_end, axioms_allow B actions (Observation (image B m) (visible B m) at_end).
Proof.
  intros Hrun Hactions. destruct (drain_all B m) as (rest & m' & ? & Hsilent & ?).
  exists (visible B m'). apply soundness. exists steps, m, rest, m'. split_and!; try done.
  intros t. by rewrite actions_of_app, Hsilent, (right_id [] (++)).
Qed.

Theorem crash_states_are_allowed B steps m :
  run B reset steps m →
  ∃ actions at_end, (∀ t, actions_of t steps = actions !!! t) ∧
    axioms_allow B actions (Observation (image B m) (visible B m) at_end).
Proof.
  intros Hrun. destruct (actions_exist steps) as [actions Hactions].
  destruct (run_allowed B steps m actions); eauto.
Qed.
