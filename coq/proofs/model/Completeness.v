(** Whatever the axioms allow, the machine does. It lets events take effect in
    some order that extends [vmo], and issues stores and ofences only when it must. *)
From Perdure Require Export Represents.

Section completeness.
  Context {G : execution} (HG : consistent).
  Implicit Types (done : list event) (m : memory) (e : event).

  Definition issued m (t : thread) : list action := take (clock (core_of m t)) (threads !!! t).

  (** The machine gets from [m] to [m'] by doing what the execution's threads do. *)
  Definition leads m m' : Prop :=
    ∃ steps, run start m steps m' ∧ ∀ t, issued m t ++ actions_of t steps = issued m' t.

  #[local] Instance leads_preorder : PreOrder leads.
  Proof.
    split.
    - intros m. exists []. split; [done|]. intros. apply (right_id [] (++)).
    - intros m1 m2 m3 (steps1 & Hrun1 & Hissued1) (steps2 & Hrun2 & Hissued2).
      exists (steps1 ++ steps2). rewrite run_app. split; [eauto|].
      intros t. by rewrite actions_of_app, (assoc (++)), Hissued1.
  Qed.

  Lemma leads_silent m steps m' : run start m steps m' → silent steps → leads m m'.
  Proof.
    intros Hrun Hsilent. exists steps. split; [done|]. intros t. unfold issued.
    by rewrite (clock_run _ _ _ _ t Hrun), Hsilent, (right_id [] (++)), Nat.add_0_r.
  Qed.

  Lemma leads_act m t a :
    label (next_event m t) = Some a → enabled start m (Act t a) → leads m (next start m (Act t a)).
  Proof.
    intros Hlabel ?. exists [Act t a]. split; [done|]. intros u. unfold issued. rewrite clock_next.
    simpl. case_decide; subst; simpl.
    - rewrite Nat.add_1_r. symmetry. by apply take_S_r.
    - by rewrite (right_id [] (++)), Nat.add_0_r.
  Qed.

  Lemma leads_clock m m' t : leads m m' → clock (core_of m t) ≤ clock (core_of m' t).
  Proof. intros (steps & ->%(clock_run _ _ _ _ t) & _). lia. Qed.

  (** Stores and ofences wait for nothing, so a thread can run up to any point before which all
      its other events are done. *)
  Lemma issue_until done m t n :
    represents done m → n ≤ length (threads !!! t) →
    (∀ c, po c (t, n) → Run c → c ∈ done ∨ Buffered c) →
    ∃ m', leads m m' ∧ represents done m' ∧ persisted m' = persisted m ∧
      clock (core_of m' t) = n `max` clock (core_of m t).
  Proof.
    intros Hm. induction n as [|n IH]; intros Hn Hfree; [by exists m|].
    setoid_rewrite po_succ in Hfree.
    destruct IH as (m' & Hleads & Hm' & Hpersisted & Hclock); [lia|auto|].
    destruct (decide (n < clock (core_of m t))) as [Hissued|Hnot_yet].
    { exists m'. split_and!; done || lia. }

    (* Action [n] is next. It is not done, so it is a store or an ofence. *)
    assert (next_event m' t = (t, n)) as He by (unfold next_event; f_equal; lia).
    destruct (lookup_lt_is_Some_2 (threads !!! t) n) as [a Ha]; [lia|].
    change (label (t, n) = Some a) in Ha. pose proof (next_event_new _ _ t Hm') as Hnew.
    specialize (Hfree (t, n) (or_intror eq_refl)). rewrite <-He in Ha, Hfree.
    assert (a = Fence Ofence ∨ ∃ x v, a = Write x v) as Hkind.
    { clear -Ha Hfree Hnew. unfold Buffered in *.
      destruct a as [| | |[]]; eauto; exfalso; by_kind. }
    assert (enabled start m' (Act t a) ∧ effect m' (Act t a) = [] ∧ agrees m' t a ∧
            persisted (next start m' (Act t a)) = persisted m')
      as (Henabled & Heffect & Hagrees & Hsame).
    { unfold agrees, Load. rewrite Ha. by destruct Hkind as [->|(x & v & ->)]. }

    exists (next start m' (Act t a)). split_and!.
    - trans m'; [done|by apply leads_act].
    - change done with ([] ++ done). rewrite <-Heffect. by apply represents_act.
    - congruence.
    - rewrite clock_next. cbn -[Nat.max]. rewrite decide_True by done. cbn -[Nat.max]. lia.
  Qed.

  (** [e] is the next event in [vmo]. *)
  Definition ready done e := respects_vmo done ∧ Run e ∧ e ∉ done ∧ ∀ c, vmo c e → c ∈ done.

  #[local] Set Default Proof Using "HG".

  Lemma vmo_run a b : vmo a b → Run a ∧ Run b.
  Proof.
    pose proof (reads_a_store (candidate HG) a b) as Hrf.
    intros [?%preserved_iff|[[? _]|[?|?%from_reads_iff]]];
      unfold Run, Access, co, reads_from in *; tauto.
  Qed.

  Lemma co_either a b x : Writes x a → Writes x b → co a b ∨ a = b ∨ co b a.
  Proof.
    intros [? <-] [??]. unfold co.
    destruct (Nat.lt_trichotomy (rank a) (rank b)) as [|[|]]; [by left|right; left|by do 2 right].
    by apply (co_total (candidate HG)).
  Qed.

  Lemma coherent_pair a b :
    po a b → same_loc a b → ¬ (reads_from ∪ᵣ co ∪ᵣ from_reads) b a.
  Proof. intros ???. apply (coherence HG a). eapply tc_l; [by left|]. apply tc_once. by right. Qed.

  (** The machine gives a load the very store that the execution says it reads. The load sees that
      store, and any that it saw and found newer would close a cycle. *)
  Lemma source_forced done e o :
    ready done e → Load e → greatest (older done) (sees done e) o → source e = o.
  Proof.
    intros (Hvmo & _ & Hnew & Hready) He Ho.
    assert (∀ c, sees done e c → ¬ from_reads e c) as Hfresh.
    { intros c [[Hstore Hloc] [Hc|Hpo]] Hfr.
      - apply Hnew, (precedes_elem done e c), Hvmo; [by do 3 right|done].
      - apply (coherent_pair c e); [done| |by do 2 right]. unfold same_loc, Access. auto. }
    assert (∀ c, sees done e c → e ≠ c) as Hne.
    { intros c [_ [|]] <-; [done|by eapply (irreflexivity po)]. }
    setoid_rewrite from_reads_iff in Hfresh.
    destruct (source e) as [w|] eqn:Hw.
    2: { (* It reads the initial value, so it sees no store. *)
         destruct o as [c|]; [|done]. destruct Ho as [Hc _], (Hfresh c Hc).
         pose proof Hc as [[] _]. auto. }

    (* It sees [w], which is earlier in its own thread or else is done. *)
    assert (reads_from w e) as Hrf by done.
    destruct (reads_a_store (candidate HG) w e Hrf) as (Hw_store & Hw_loc & _).
    assert (sees done e w) as Hsees.
    { split; [done|]. destruct (decide (w.1 = e.1)) as [[|[->|]]%po_total|]; [by right|exfalso..|].
      - apply (coherence HG e), tc_once. by right; left.
      - apply (coherent_pair e w); [done| |by left]. unfold same_loc, Access. auto.
      - left. apply Hready. by right; left. }

    (* Let [c] be the newest that it sees. [c] is not after [w] in [co], so suppose it before. *)
    destruct o as [c|]; [|by destruct (Ho w)].
    destruct Ho as [Hc Hmax]. pose proof Hc as [[Hc_store Hc_loc] _].
    destruct (Hmax w Hsees) as [->|Holder]; [done|].
    destruct (co_either w c (location e)) as [|[->|Hco]]; [done..|destruct (Hfresh c); auto|done|].
    assert (w ∈ done → precedes done c w) as Hcw by (apply Hvmo; by right; right; left).
    destruct Holder as [Hwc|[Hbuffered [[]%Hcw%precedes_elem|Hpo]]]; [|done|].
    - (* Both are done, and each precedes the other. *)
      destruct (irreflexivity (precedes done) w). trans c; [done|].
      by eapply Hcw, (precedes_elem _ w c).
    - (* [c] is in the buffer, and [co] runs against program order. *)
      destruct (coherent_pair w c); [done| |by right; left].
      unfold same_loc, Access. intuition congruence.
  Qed.

  (** The machine can make a ready event the next to take effect. *)
  Lemma take_effect done m e :
    represents done m → ready done e → (Is Dfence e → ∀ s, PM s → po s e → s ∈ persisted m) →
    ∃ m', leads m m' ∧ represents (e :: done) m' ∧ persisted m' = persisted m.
  Proof.
    intros Hm Hready Hfenced. pose proof Hready as (_ & He & Hnew & Hbefore).
    assert (∀ c, Run c → po c e → c ∈ done ∨ overtakes e c) as Hearlier.
    { intros c Hc Hpo. destruct (decide (overtakes e c)); [by right|left].
      apply Hbefore. left. by apply preserved_iff. }
    assert (is_Some (label e)) as [a Ha] by (apply not_eq_None_Some; clear -He; by_kind).
    destruct e as [t n]. pose proof (lookup_lt_Some _ _ _ Ha) as Hn. simpl in Hn.
    destruct (decide (Buffered (t, n))) as [Hbuffered|Hdirect].
    - (* A plain store is issued, if it has not been. It is then the oldest in its buffer. *)
      destruct (issue_until done m t (S n)) as (m' & Hleads & Hm' & Hpersisted & Hclock);
        [done|lia|..].
      { intros c [Hpo| ->]%po_succ Hc; [|by right]. destruct (Hearlier c) as [|[]]; auto. }
      destruct (lists_least _ _ _ (t, n) (buffer_lists _ _ _ (cores_ok _ _ Hm' t)))
        as (s & Holdest & <- & _).
      { split_and!; [apply Hbuffered|split; simpl; lia|done]. }
      { intros c (Hstore & _ & Hnot_done) Hpo.
        destruct (Hearlier c) as [|(_ & Hload & _)]; [by left; right|done..|by apply Hbuffered]. }
      exists (next start m' (Drain t s)). split_and!; [|by apply represents_drain|done].
      trans m'; [done|]. by apply (leads_silent _ [Drain t s]).
    - (* Any other event takes effect as it is issued, so its thread runs up to it. *)
      destruct (issue_until done m t n) as (m' & Hleads & Hm' & Hpersisted & Hclock); [done|lia|..].
      { intros c Hpo Hc. destruct (Hearlier c) as [|[]]; auto. }
      assert ((t, n) = next_event m' t) as Heq.
      { unfold next_event. f_equal. apply dec_stable. intros Hpassed.
        destruct (issued_done _ _ _ (cores_ok _ _ Hm' t) (t, n)); [split; simpl; lia|done..]. }
      rewrite Heq in *. clear Heq. set (e := next_event m' t) in *.
      assert (agrees m' t a) as Hagrees.
      { split; [done|]. intros Hload. by eapply source_forced, lists_head, view_lists. }

      (* Each guard that the action may have is met. *)
      assert (Load e → value_read e = read start m' t (location e)) as Hvalue.
      { intros Hload. unfold e. rewrite (read_agrees _ _ _ _ Hm' Hagrees) by done. fold e.
        destruct (source e) as [w|] eqn:Hsource; [by apply (reads_a_store (candidate HG))|].
        by apply (reads_initial (candidate HG)). }
      assert (¬ (Load e ∧ ¬ Store e) → buffer (core_of m' t) = []) as Hempty.
      { intros Hkind. apply (empty_buffer_iff _ _ _ Hm'). intros c Hc Hpo.
        by destruct (Hearlier c) as [|[]]. }
      assert (Is Dfence e → written (core_of m' t) ⊆ persisted m') as Hdurable.
      { intros Hfence s []%(written_iff _ _ _ (cores_ok _ _ Hm' t)). rewrite Hpersisted. auto. }
      assert (enabled start m' (Act t a) ∧ effect m' (Act t a) = [e]) as [Henabled Heffect].
      { clear -Ha He Hdirect Hvalue Hempty Hdurable.
        unfold Buffered, Run, Access, Draining, Is, Load, Store, value_read, location in *.
        rewrite Ha in *. destruct a as [| | |[]]; simpl; intuition congruence. }

      exists (next start m' (Act t a)).
      split_and!; [trans m'; [done|by apply leads_act]| |by destruct a].
      change (e :: done) with ([e] ++ done). rewrite <-Heffect. by apply represents_act.
  Qed.

  (** The survivors are closed under persist order, so those that are visible can persist. *)
  Lemma persist_survivors past survivors done m :
    crash past survivors → represents done m → respects_vmo done → persisted m ⊆ survivors →
    ∃ m', leads m m' ∧ represents done m' ∧ ∀ e, e ∈ persisted m' ↔ e ∈ survivors ∧ e ∈ done.
  Proof.
    intros Hcrash Hm Hvmo Hsub.
    destruct (persist_exactly done m survivors Hm) as (steps & Y & ? & ? & ? & HY).
    { intros a b [Ha Hab] Hb _. apply (persist_order _ _ Hcrash), pmo_once; [done| |done].
      destruct Hab as [[Hprec ?]|]; [left|by right].
      destruct (co_either a b (location b)) as [|Hba]; [by destruct Ha|by destruct Hb|done|].
      destruct (irreflexivity (precedes done) a), Hba as [<-|]; [done|]. trans b; [done|].
      apply Hvmo; [by right; right; left|by apply precedes_elem in Hprec as []]. }
    exists (set_persisted m Y). split_and!; [by eapply leads_silent|done|]. intros e. simpl.
    rewrite HY.
    pose proof (persisted_visible _ _ (persisted_ok _ _ Hm) e).
    pose proof (were_visible _ _ Hcrash e). specialize (Hsub e). tauto.
  Qed.

  (** By induction on the events of [past] that are not yet done. Each round persists the survivors
      that are visible, in case a dfence is next, and lets a [vmo]-least event take effect. *)
  Lemma reach_crash past survivors done m :
    crash past survivors → represents done m → respects_vmo done →
    (∀ e, e ∈ done → e ∈ past) → persisted m ⊆ survivors →
    ∃ done' m', leads m m' ∧ represents done' m' ∧ respects_vmo done' ∧
      (∀ e, Run e → e ∈ past ↔ e ∈ done') ∧ persisted m' = survivors.
  Proof.
    intros Hcrash. remember (filter (λ e, Run e ∧ e ∉ done) past) as todo eqn:Htodo.
    revert done m Htodo.
    induction (set_wf todo) as [todo _ IH]; intros done m0 Htodo Hm0 Hvmo Hpast Hsub.
    destruct (persist_survivors past survivors done m0) as (m & Hleads & Hm & Hpersisted);
      [done..|].
    assert (∀ e, e ∈ todo ↔ (Run e ∧ e ∉ done) ∧ e ∈ past) as Hleft.
    { intros e. by rewrite Htodo, elem_of_filter. }
    clear Htodo. destruct (set_choose_or_empty todo) as [[e0 He0]|Hempty].
    2: { (* Nothing is left to do, so every survivor was visible. *)
         assert (∀ e, Run e → e ∈ past → e ∈ done) as Hall.
         { intros e Hrun He. apply dec_stable. intros Hnot.
           by apply (not_elem_of_empty (C:=gset event) e), Hempty, Hleft. }
         exists done, m. split_and!; [done..|by split; auto|].
         apply set_eq. intros e. rewrite Hpersisted. split; [tauto|].
         intros He. destruct (were_visible _ _ Hcrash e He) as [[Hstore _] Hin_past].
         split; [done|]. apply Hall; [by left; right|done]. }

    (* A least event is ready, since [past] is closed under [vmo]. *)
    destruct (acyclic_minimal vmo todo e0 (tso HG) He0)
      as (e & [[Hrun Hnew] Hin_past]%Hleft & _ & Hmin).
    assert (∀ c, vmo c e → c ∈ done) as Hbefore.
    { intros c Hc. apply dec_stable. intros Hnot. apply (Hmin c); [|done]. apply Hleft.
      split_and!; [by apply vmo_run in Hc as []|done|by eapply (one_instant _ _ Hcrash)]. }
    destruct (take_effect done m e) as (m1 & Hleads1 & Hm1 & Hsame); [done..| |].
    { (* The stores before a dfence of [past] survive, and are visible. *)
      intros Hfence s Hs Hpo. apply Hpersisted. split; [by eapply durability|].
      apply Hbefore. left. apply preserved_iff. split_and!; [left; right; apply Hs|done..|].
      intros (_ & Hload & _). clear -Hfence Hload. by_kind. }

    edestruct (λ Hless, IH _ Hless (e :: done) m1 eq_refl Hm1) as (done' & m' & Hleads' & Hcrashed).
    - (* Less is left. *)
      split; [intros c|intros Hback; specialize (Hback e); revert Hback];
        rewrite elem_of_filter, Hleft, elem_of_cons; tauto.
    - intros a b Hab [->|Hb]%elem_of_cons; apply precedes_cons; auto.
    - intros c [->|Hc]%elem_of_cons; auto.
    - rewrite Hsame. by intros c []%Hpersisted.
    - exists done', m'. split; [|done]. trans m; [done|]. by trans m1.
  Qed.

  (** The end of the run is a crash that loses nothing. *)
  Lemma crash_at_end : crash events (filter PM events).
  Proof.
    assert (∀ s, s ∈ filter PM events ↔ PM s) as Hpm.
    { intros s. rewrite elem_of_filter. split; [tauto|]. intros Hs. split; [done|].
      apply elem_of_events. left. right. apply Hs. }
    split.
    - intros a b [? _]%vmo_run _. by apply elem_of_events.
    - intros s. apply elem_of_filter.
    - intros a b Hab _. apply Hpm. by destruct Hab as [?? []%sequence_only|??? []%sequence_only].
    - intros. by apply Hpm.
  Qed.

  (** Trailing ofences are all that is left to issue. *)
  Lemma issue_rest done m :
    represents done m → (∀ e, Run e → e ∈ done) →
    ∃ m', leads m m' ∧ represents done m' ∧ ∀ t, issued m' t = threads !!! t.
  Proof.
    intros Hm Hall.
    assert (∀ k, ∃ m', leads m m' ∧ represents done m' ∧
      ∀ t, t < k → length (threads !!! t) ≤ clock (core_of m' t)) as Hthreads.
    { induction k as [|k (m1 & ? & ? & IH)]; [exists m; split_and!; done || lia|].
      destruct (issue_until done m1 k (length (threads !!! k))) as (m2 & Hleads & ? & _ & ?);
        [auto..|].
      exists m2. split_and!; [by etrans|done|]. intros t ?.
      destruct (decide (t = k)) as [->|]; [lia|]. rewrite IH by lia. by apply leads_clock. }
    destruct (Hthreads (length threads)) as (m' & ? & ? & Hclock). exists m'. split_and!; [done..|].
    intros t. apply take_ge. destruct (decide (t < length threads)); [auto|].
    rewrite list_lookup_total_alt, lookup_ge_None_2 by lia. simpl. lia.
  Qed.

  Lemma last_value_unique X x v v' : last_value X x v → last_value X x v' → v = v'.
  Proof.
    intros [(a & Ha & -> & Hmaxa)|[-> Hnone]] [(b & Hb & -> & Hmaxb)|[-> Hnone']];
      [|by destruct (Hnone' a)|by destruct (Hnone b)|done].
    destruct (co_either a b x) as [|[->|]]; [apply Ha|apply Hb|by destruct (Hmaxa b)|done|].
    by destruct (Hmaxb a).
  Qed.

  (** The machine runs to the crash and on to the end. The axioms fix each value that is observed
      at those two points, so the machine's are the same. *)
  Lemma explained_is_reached o : explains o → machine_allows start threads o.
  Proof.
    intros (_ & past & survivors & Hcrash & Ho).

    (* To the crash. *)
    destruct (reach_crash past survivors [] reset)
      as (done1 & m1 & Hleads1 & Hm1 & Hvmo1 & Hpast & <-).
    { done. }
    { apply represents_reset. }
    { by intros a b _ Hb%elem_of_nil. }
    { by intros e He%elem_of_nil. }
    { apply empty_subseteq. }

    (* To the end. *)
    destruct (reach_crash _ _ done1 m1 crash_at_end)
      as (done2 & m2 & Hleads2 & Hm2 & Hvmo2 & Hevents & _); [done..| | |].
    { intros e He. by eapply elem_of_events, schedule_run; [apply Hm1|]. }
    { intros e [Hpm _]%(were_visible _ _ Hcrash). apply elem_of_filter. split; [done|].
      apply elem_of_events. left. right. apply Hpm. }
    assert (∀ e, Run e → e ∈ done2) as Hall by (intros; by apply Hevents, elem_of_events).
    destruct (issue_rest done2 m2) as (m3 & Hleads3 & Hm3 & Hissued); [done..|].

    assert (leads m1 m3) as (rest & Hrun_rest & Hrest) by (by etrans).
    destruct Hleads1 as (before & Hrun_before & Hbefore).
    exists before, m1, rest, m3. split_and!; [done..| | |].
    - (* The buffers are empty. *)
      intros t. apply (empty_buffer_iff _ _ _ Hm3). auto.
    - (* Each thread has done all its actions. *)
      intros t. by rewrite actions_of_app, <-Hissued, <-Hrest, <-Hbefore.
    - (* The observations agree. *)
      intros x. destruct (Ho x) as (Hleft & Hat_crash & Hat_end). split_and!.
      + apply (last_value_unique _ _ _ _ Hleft). by eapply image_last_value.
      + apply (last_value_unique _ _ _ _ Hat_crash), (visible_last_value done1); [done..|].
        intros e Hstore. apply Hpast. by left; right.
      + apply (last_value_unique _ _ _ _ Hat_end), (visible_last_value done2); [done..|].
        intros e Hstore. split; [|done]. intros _. apply Hall. by left; right.
  Qed.
End completeness.

Theorem completeness B actions o : axioms_allow B actions o → machine_allows B actions o.
Proof. intros (source & rank & Ho). exact (explained_is_reached (proj1 Ho) o Ho). Qed.
