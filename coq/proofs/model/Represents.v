(** The invariant that ties a state of the machine to a schedule of part of an
    execution. Both directions of the equivalence rest on it.

    [represents done m] says that each buffer lists the stores that its thread has issued and that
    are not yet [done], each history lists those that are, and what has persisted is closed under
    persist order. Every step that agrees with the execution keeps it. *)
From Perdure Require Export Queues Runs.

(** The events that take effect in a step. *)
Definition effect (m : memory) (l : step) : list event :=
  match l with
  | Act _ (Write _ _ | Fence Ofence) | Persist _ => []
  | Act t _ => [next_event m t]
  | Drain _ s => [name s]
  end.

Section represents.
  Context {G : execution}.
  Implicit Types (done : list event) (m : memory) (e : event).

  Record represents_core done (t : thread) (c : core) : Prop := {
    done_issued e : e.1 = t → e ∈ done → po e (t, clock c);
    issued_done e : po e (t, clock c) → Run e → e ∈ done ∨ Buffered e;
    written_iff e : e ∈ written c ↔ PM e ∧ po e (t, clock c);
    ordered_iff e : e ∈ ordered c ↔ PM e ∧ ordered_at (t, clock c) e;
    buffer_lists : lists po (λ e, Store e ∧ po e (t, clock c) ∧ e ∉ done) (buffer c);
  }.

  Definition represents_history done (x : loc) : list store → Prop :=
    lists (precedes done) (λ e, Writes x e ∧ e ∈ done).

  Definition persists_before done a b :=
    PM a ∧ (precedes done a b ∧ location a = location b ∨ ehb a b).

  Record represents_persisted done (X : gset event) : Prop := {
    persisted_visible e : e ∈ X → PM e ∧ e ∈ done;
    persisted_closed : downward_closed (persists_before done) (.∈ X);
    persisted_fenced s f : PM s → po s f → Is Dfence f → f ∈ done → s ∈ X;
  }.

  Record represents done m : Prop := {
    scheduled : schedule done;
    cores_ok t : represents_core done t (core_of m t);
    histories_ok x : represents_history done x (history m x);
    persisted_ok : represents_persisted done (persisted m);
  }.

  Lemma represents_reset : represents [] reset.
  Proof.
    assert (∀ e t, ¬ po e (t, 0)) by (intros ?? []; simpl in *; lia).
    split; [done|intros t|intros x|].
    - rewrite core_of_reset. split; simpl; unfold ordered_at; rewrite ?lists_nil; set_solver.
    - rewrite history_reset. apply lists_nil. set_solver.
    - split; unfold downward_closed; set_solver.
  Qed.

  Lemma view_lists done m t :
    let e := next_event m t in
    represents done m → lists (older done) (sees done e) (view m t (location e)).
  Proof.
    intros e Hm. eapply (lists_app _ _ _ _ (λ c, Writes (location e) c ∧ po c e ∧ c ∉ done)).
    - eapply lists_filter; [apply Hm|unfold Writes, e, next_event; tauto|].
      intros s [->]. unfold Writes, e, next_event. tauto.
    - apply Hm.
    - intros c. unfold sees. destruct (decide (c ∈ done)); tauto.
    - unfold older. tauto.
  Qed.

  Lemma pending_lists done m x :
    represents done m →
    lists (precedes done) (λ e, (Writes x e ∧ e ∈ done) ∧ e ∉ persisted m) (pending m x).
  Proof. intros Hm. eapply lists_filter; [apply Hm|simpl; tauto..]. Qed.

  Lemma empty_buffer_iff done m t :
    represents done m →
    buffer (core_of m t) = [] ↔ ∀ e, Run e → po e (next_event m t) → e ∈ done.
  Proof.
    intros [_ [_ Hissued _ _ Hbuffer]%(λ H, H t) _ _]. split.
    - intros Hnil e ??. rewrite Hnil, lists_nil in Hbuffer.
      destruct (Hissued e) as [|[]]; [done..|]. apply dec_stable. naive_solver.
    - intros Hall. destruct (buffer _) as [|s]; [done|].
      destruct (lists_sound _ _ _ Hbuffer s) as (_ & ? & ? & []); [left|].
      apply Hall; [by left; right|done].
  Qed.

  Lemma next_event_new done m t : represents done m → next_event m t ∉ done.
  Proof.
    intros Hm ?%(done_issued _ t _ (cores_ok _ _ Hm t)); [|done]. by eapply (irreflexivity po).
  Qed.

  (** * An event takes effect *)

  (** What a drain and a thread's own action have in common. The caller accounts for the event's
      own core. If the event is a store, it goes to the front of one history. *)
  Lemma represents_take_effect done m m' e :
    represents done m → may_follow done e →
    represents_core (e :: done) e.1 (core_of m' e.1) →
    (∀ t, t ≠ e.1 → core_of m' t = core_of m t) →
    (∀ x, ¬ Writes x e ∧ history m' x = history m x ∨
       Writes x e ∧ ∃ s, history m' x = s :: history m x ∧ describes s ∧ name s = e) →
    persisted m' = persisted m →
    (Is Dfence e → ∀ s, PM s → po s e → s ∈ persisted m) →
    represents (e :: done) m'.
  Proof.
    intros [Hschedule Hcores Hhist [Hvisible Hclosed Hfenced]].
    intros Hfollow Hown_core Hothers Hhist' Hpersisted Hdurable.
    pose proof (λ a b, precedes_cons done e a b (follows_once _ _ Hfollow)) as Hprec.
    split; [done|intros t|intros x|rewrite Hpersisted; split].
    - (* Another thread's core does not depend on [e]. *)
      destruct (decide (t = e.1)) as [->|Hother]; [done|]. rewrite Hothers by done.
      destruct (Hcores t) as [Hdone Hissued Hwritten Hordered Hbuffer]. split; try done.
      + intros c Hc [->|Hin]%elem_of_cons; by auto.
      + intros c Hpo Hrun. rewrite elem_of_cons. destruct (Hissued c); auto.
      + eapply lists_mono; [done| |done]. intros c. rewrite elem_of_cons. unfold po. naive_solver.
    - (* A history stays as it is, or gains [e] as its newest store. *)
      destruct (Hhist' x) as [[Helsewhere ->]|(Hwrites & s & -> & Hs & <-)];
        [eapply lists_mono|eapply lists_cons]; try (apply Hhist || done).
      all: intros *; rewrite ?elem_of_cons, ?Hprec; clear Hhist' Hprec; naive_solver.
    - (* What has persisted is still visible. *)
      intros c [Hpm Hc]%Hvisible. by split; [|right].
    - (* It is still closed, since [e] precedes nothing. *)
      intros a b [Hpm Hab] Hb. apply (Hclosed a b); [|done]. split; [done|].
      rewrite Hprec in Hab. apply Hvisible in Hb as [_ Hb]. destruct Hfollow. intuition congruence.
    - (* If [e] is a dfence, it has waited for its stores. *)
      intros s f Hpm Hpo Hfence [->|Hf]%elem_of_cons; eauto.
  Qed.

  Lemma history_take_effect m s :
    describes s → Store (name s) → ∀ x,
    ¬ Writes x (name s) ∧ history (make_visible m s) x = history m x ∨
    Writes x (name s) ∧
      ∃ s', history (make_visible m s) x = s' :: history m x ∧ describes s' ∧ name s' = name s.
  Proof.
    intros Hs ? x. rewrite history_make_visible, (describes_address s Hs). unfold Writes.
    case_decide; [right|left]; naive_solver.
  Qed.

  (** * Steps of the hardware *)

  (** The oldest store in a buffer may take effect: all that its thread issued before it has. *)
  Lemma represents_drain done m t s :
    represents done m → enabled start m (Drain t s) →
    represents (name s :: done) (next start m (Drain t s)).
  Proof.
    intros Hm [rest Hrest]%last_Some.
    destruct (cores_ok _ _ Hm t) as [Hdone Hissued Hwritten Hordered Hbuffer].
    rewrite Hrest in Hbuffer.
    apply lists_snoc in Hbuffer as (Hs & (Hstore & Hpo & Hnew) & Hleast & Hbuffer); [|apply _].
    assert (Run (name s)) as Hrun by (by left; right).
    assert (¬ Load (name s)) as Hno_load by (by destruct (Hissued (name s)) as [|[]]).
    assert ((name s).1 = t) as Ht by apply Hpo.
    apply (represents_take_effect _ m); [done|..|done|]; simpl.
    - (* It may follow [done]. *)
      split; [done..| |done|done]. intros c (Hc & Hbefore & _)%preserved_iff.
      assert (po c (next_event m t)) as Hc_issued by (by etrans).
      destruct (Hissued c) as [|[]]; [done..|]. apply dec_stable. intros Hnot. by apply (Hleast c).
    - (* It leaves its buffer. *)
      rewrite core_of_make_visible, core_of_set_core, decide_True, Ht by done.
      split; simpl; try done.
      + intros c Hc [->|Hin]%elem_of_cons; by auto.
      + intros c Hbefore Hc. rewrite elem_of_cons. destruct (Hissued c); auto.
      + rewrite Hrest, removelast_last. eapply lists_mono; [done| |done].
        intros c. rewrite elem_of_cons. tauto.
    - (* No other core changes. *)
      intros u Hu. rewrite core_of_make_visible, core_of_set_core, decide_False; congruence.
    - (* It joins its location's history. *)
      by apply (history_take_effect (set_core m t _)).
    - (* It is no dfence. *)
      intros. exfalso. by_kind.
  Qed.

  (** The two guards of [Persist] are the two halves of [persists_before]. *)
  Lemma represents_persist done m s :
    represents done m → enabled start m (Persist s) → represents done (next start m (Persist s)).
  Proof.
    intros Hm (Hpm & [rest Hrest]%last_Some & Hafter).
    pose proof (pending_lists _ _ (address s) Hm) as Hpending. rewrite Hrest in Hpending.
    apply lists_snoc in Hpending as ([Hloc _ Hehb] & [[[Hstore _] Hdone] _] & Hleast & _);
      [|apply _].
    destruct Hm as [Hschedule Hcores Hhist [Hvisible Hclosed Hfenced]].
    split; [done..|]. rewrite Hloc in *. split; simpl.
    - intros e [->%elem_of_singleton|He]%elem_of_union; by auto.
    - intros a b Hab [->%elem_of_singleton|Hb]%elem_of_union; apply elem_of_union_r; [|eauto].
      destruct Hab as [Ha [[Hprec Hsame_loc]|Hordered]].
      + (* An older store to the same location: none is pending. *)
        apply dec_stable. intros Hnot. apply (Hleast a); [|done].
        apply precedes_elem in Hprec as []. by destruct Ha.
      + (* One that epoch-happens-before [s]. *)
        by apply Hafter, Hehb.
    - intros. apply elem_of_union_r. eauto.
  Qed.

  (** * Steps of a thread *)

  (** The execution has the action that the machine takes, reading the same store. *)
  Definition agrees m (t : thread) (a : action) : Prop :=
    let e := next_event m t in
    label e = Some a ∧ (Load e → source e = name <$> head (view m t (location e))).

  Section act.
    Context done m t a (Hm : represents done m) (Hagrees : agrees m t a).
    Notation e := (next_event m t).
    Notation c := (core_of m t).
    #[local] Set Default Proof Using "Hm Hagrees".

    Lemma read_agrees :
      Load e → read start m t (location e) =
        from_option value_written (initial start (location e)) (source e).
    Proof.
      intros ->%Hagrees. destruct (lists_head _ _ _ (view_lists _ _ t Hm)) as [_ Hs].
      unfold read, newest. destruct (head _); [|done]. by apply Hs.
    Qed.

    (** The machine's [ordered] grows just as [ehb] does: at a fence by the thread's own stores, and
        at a load by what its source is ordered after. *)
    Lemma newly_ordered_iff s :
      s ∈ ordered c ∪ newly_ordered m t a ↔ PM s ∧ ordered_at (t, S (clock c)) s.
    Proof.
      destruct Hagrees as [Hlabel Hsource], (cores_ok _ _ Hm t) as [_ _ Hwritten Hordered _].
      rewrite elem_of_union, Hordered, ordered_at_succ. fold e in Hwritten |- *.
      cut (s ∈ newly_ordered m t a ↔
           PM s ∧ (Store s ∧ po s e ∧ EpochEnd e ∨ ∃ w, reads_from w e ∧ ehb s w)); [tauto|].
      destruct (lists_head _ _ _ (view_lists _ _ t Hm)) as [_ Hs]. clear Hordered.
      unfold reads_from, EpochEnd, Is, Load, location in *. rewrite Hlabel in *.
      destruct a as [x ?| |x ??|[]]; simpl; rewrite ?Hsource, ?Hwritten by done;
        clear Hwritten Hsource.
      1, 3: destruct (head _) as [w|]; simpl; [rewrite (describes_after w) by auto|].
      all: rewrite ?elem_of_empty; clear Hs; unfold PM; naive_solver.
    Qed.

    Lemma new_store_describes x v :
      Store e → location e = x → value_written e = v →
      describes (NewStore e x v (ordered c ∪ newly_ordered m t a)).
    Proof.
      intros. split; [done..|]. intros s. simpl.
      rewrite newly_ordered_iff, ordered_at_succ, (ehb_iff s e). fold e.
      assert (¬ EpochEnd e) by (clear Hagrees; by_kind). tauto.
    Qed.

    (** The acting thread's core, given which events are then done and what its buffer is. *)
    Lemma act_core done' b :
      (∀ s, s ∈ done' ↔ s ∈ done ∨ s = e ∧ Run e ∧ ¬ Buffered e) →
      lists po (λ s, Store s ∧ po s e ∧ s ∉ done ∨ s = e ∧ Buffered e) b →
      represents_core done' t
        (Core (S (clock c)) (written c ∪ newly_written start e a)
          (ordered c ∪ newly_ordered m t a) b).
    Proof.
      intros Hdone' Hb. destruct (cores_ok _ _ Hm t) as [Hdone Hissued Hwritten _ _].
      split; simpl; [intros s; rewrite po_succ, ?Hdone'; fold e..|apply newly_ordered_iff|].
      - specialize (Hdone s). tauto.
      - specialize (Hissued s). destruct (decide (Buffered e)); intuition congruence.
      - rewrite elem_of_union, Hwritten. fold e.
        cut (s ∈ newly_written start e a ↔ PM s ∧ s = e); [tauto|].
        trans (PM e ∧ s = e); [|by split; intros [? ->]].
        destruct Hagrees as [Hlabel _]. unfold PM, Store, location. rewrite Hlabel.
        destruct a; simpl; try destruct (volatile _ _);
          rewrite ?elem_of_singleton, ?elem_of_empty; intuition congruence.
      - eapply lists_mono; [done| |done]. intros s. simpl. rewrite po_succ, Hdone'. fold e.
        pose proof (next_event_new _ _ t Hm). assert (¬ po e e) by apply (irreflexivity po).
        destruct (decide (s = e)) as [->|]; [|tauto].
        unfold Run, Access, Buffered. destruct (decide (Load e)); tauto.
    Qed.

    (** An action that takes effect at once may follow [done]. Only a plain load can pass stores
        that are still in the buffer, and it reads the newest store that its thread can see. *)
    Lemma act_may_follow : enabled start m (Act t a) → Run e → ¬ Buffered e → may_follow done e.
    Proof.
      intros Henabled Hrun Hdirect. destruct Hagrees as [Hlabel Hsource]. split.
      - done.
      - by apply next_event_new.
      - intros s (Hs & Hpo & _ & Hno)%preserved_iff.
        destruct (issued_done _ _ _ (cores_ok _ _ Hm t) s) as [|Hbuffered]; [done..|].
        eapply (empty_buffer_iff _ _ t Hm); [|done..].
        assert (¬ (Load e ∧ ¬ Store e)) as Hkind by (unfold overtakes in Hno; tauto).
        clear Hno Hsource. unfold Buffered, Run, Access, Draining, Is, Load, Store in *.
        rewrite Hlabel in *. destruct a as [| | |[]]; simpl in *; intuition congruence.
      - intros ->%Hsource. eapply lists_head, view_lists, Hm.
      - intros Hload. rewrite <-read_agrees by done. revert Hload.
        unfold Load, value_read, location. rewrite Hlabel. destruct a; simpl in *; tauto.
    Qed.
  End act.

  Lemma represents_set_core done m t c :
    represents done m → represents_core done t c → represents done (set_core m t c).
  Proof.
    intros [] ?. split; try done. intros u. rewrite core_of_set_core. by case_decide; subst.
  Qed.

  (** A store or an ofence changes only its thread's core. Any other action takes effect at once. *)
  Lemma represents_act done m t a :
    represents done m → agrees m t a → enabled start m (Act t a) →
    represents (effect m (Act t a) ++ done) (next start m (Act t a)).
  Proof.
    intros Hm Hagrees Henabled. pose proof Hagrees as [Hlabel _]. set (e := next_event m t) in *.
    pose proof (buffer_lists _ _ _ (cores_ok _ _ Hm t)) as Hbuffer.

    (* What the action says of its event. *)
    assert (∀ x v, a = Write x v ∨ (∃ old, a = Rmw x old v) →
      describes (NewStore e x v (ordered (core_of m t) ∪ newly_ordered m t a))) as Hnew.
    { intros x v Ha. eapply new_store_describes; [done..| | |];
        unfold Store, location, value_written; fold e; rewrite Hlabel; naive_solver. }
    assert (Buffered e ↔ ∃ x v, a = Write x v) as Hbuffered.
    { unfold Buffered, Load, Store. rewrite Hlabel. destruct a; naive_solver. }
    assert (Run e ↔ a ≠ Fence Ofence) as Hrun.
    { clear -Hlabel. destruct a as [| | |[]]; by_kind. }
    assert (∀ s, s ∈ effect m (Act t a) ++ done ↔ s ∈ done ∨ s = e ∧ Run e ∧ ¬ Buffered e) as Hdone.
    { intros s. rewrite Hrun, Hbuffered. clear.
      destruct a as [| | |[]]; simpl; rewrite ?elem_of_cons; naive_solver. }

    (* The thread's own core. A store joins its buffer, and any other action leaves that alone. *)
    assert (represents_core (effect m (Act t a) ++ done) t (core_of (next start m (Act t a)) t))
      as Hcore.
    { destruct a; simpl; rewrite ?core_of_make_visible, core_of_set_core, decide_True by done;
        apply (act_core done m t _ Hm Hagrees _ _ Hdone).
      2: eapply lists_cons; [done|by auto|..].
      1, 4, 5: eapply lists_mono; [done|..].
      all: intros *; fold e; rewrite ?Hbuffered; clear; naive_solver. }
    assert (¬ Buffered e → Run e → may_follow done e) as Hfollow by eauto using act_may_follow.
    rewrite Hrun, Hbuffered in Hfollow. clear Hdone Hrun Hbuffered Hbuffer.

    (* For a store or an ofence, that is all. *)
    destruct a as [| |x old v|[]].
    2, 5: apply represents_set_core; [done|];
      simpl in Hcore; by rewrite core_of_set_core, decide_True in Hcore.

    (* The others take effect. It remains to say what each does to the histories. *)
    all: apply (represents_take_effect _ m _ e);
      [done|apply Hfollow; clear; naive_solver|done|..|done|];
      [intros u Hu; simpl; by rewrite ?core_of_make_visible, core_of_set_core, decide_False|..].
    all: try (unfold Is; by rewrite Hlabel).
    all: assert (¬ Store e → ∀ y, ¬ Writes y e) as Hno_store by (by intros Hnot y []);
      unfold Store in Hno_store; rewrite Hlabel in Hno_store.
    - (* A load does nothing. *)
      intros y. left. split; [apply Hno_store; tauto|done].
    - (* A read-modify-write adds its store. *)
      apply (history_take_effect (set_core m t _) (NewStore e _ _ _)); [eauto|].
      unfold Store. simpl. by rewrite Hlabel.
    - (* An mfence does nothing, *)
      intros y. left. split; [apply Hno_store; tauto|done].
    - (* and nor does a dfence, *)
      intros y. left. split; [apply Hno_store; tauto|done].
    - (* which has waited for its thread's stores. *)
      intros _ s Hpm Hpo. apply Henabled. by apply (written_iff _ _ _ (cores_ok _ _ Hm t)).
  Qed.

  (** * What the invariant gives *)

  Lemma persists_before_precedes done a b :
    schedule done → persists_before done a b → Store b → b ∈ done → precedes done a b.
  Proof. intros ? [_ [[]|]] ??; [done|by apply ehb_precedes]. Qed.

  (** The hardware can persist exactly any closed set of visible stores. It takes them in the order
      in which they became visible, which persist order never runs against. *)
  Lemma persist_exactly done m (X : gset event) :
    represents done m → (∀ a b, persists_before done a b → PM b → b ∈ done → b ∈ X → a ∈ X) →
    ∃ steps Y, run start m steps (set_persisted m Y) ∧ silent steps ∧
      represents done (set_persisted m Y) ∧
      ∀ e, e ∈ Y ↔ e ∈ persisted m ∨ e ∈ X ∧ PM e ∧ e ∈ done.
  Proof.
    intros Hm HX.
    (* It is enough to persist those among the first [n] events, for each [n]. *)
    enough (∀ n, ∃ steps Y, run start m steps (set_persisted m Y) ∧ silent steps ∧
      represents done (set_persisted m Y) ∧
      ∀ e, e ∈ Y ↔ e ∈ persisted m ∨ e ∈ X ∧ PM e ∧ 0 < time done e ≤ n) as Hfirst.
    { destruct (Hfirst (length done)) as (steps & Y & Hrun & Hsilent & HmY & HY). exists steps, Y.
      split_and!; [done..|]. intros e. rewrite HY, time_pos. pose proof (time_le done e). tauto. }
    induction n as [|n (steps & Y & Hrun & Hsilent & HmY & HY)].
    { exists [], (persisted m). destruct m. split_and!; [done..|]. intuition lia. }
    destruct (decide (set_Exists (λ e, PM e ∧ time done e = S n ∧ e ∉ Y) X))
      as [(e & Hwanted & Hpm & Htime & Hpending)|Hnone].
    2: { (* The next event is not one to persist. *)
         exists steps, Y. split_and!; [done..|]. intros e. split; [rewrite HY; intuition lia|].
         intros He. apply dec_stable. intros Hnot. apply Hnone. exists e.
         rewrite HY in *. intuition lia. }

    (* It is. All that it must wait for has persisted, so it is the oldest in its queue. *)
    assert (e ∈ done) as Hvisible by (apply time_pos; lia).
    assert (∀ a, persists_before done a e → a ∈ Y) as Hready.
    { intros a Ha. destruct (persists_before_precedes done a e); [apply Hm|done|apply Hpm|done|].
      apply HY. right. split_and!; [by apply (HX a e)|apply Ha|lia..]. }
    destruct (lists_least _ _ _ e (pending_lists _ _ (location e) HmY))
      as (s & Holdest & <- & [Hloc _ Hafter]).
    { by destruct Hpm. }
    { intros c [[[Hstore Hc] _] Hnot] Hprec. apply Hnot, Hready.
      unfold persists_before, PM in *. rewrite Hc. tauto. }
    assert (enabled start (set_persisted m Y) (Persist s)) as Henabled.
    { simpl. rewrite Hloc. split_and!; [apply Hpm|done|].
      intros a []%Hafter. apply Hready. split; auto. }

    exists (steps ++ [Persist s]), ({[name s]} ∪ Y). split_and!.
    - apply run_app. by exists (set_persisted m Y).
    - by apply silent_app.
    - by apply (represents_persist _ _ _ HmY).
    - intros c. rewrite elem_of_union, elem_of_singleton, HY.
      clear HY. destruct (decide (c = name s)) as [->|Hne]; [intuition lia|].
      assert (time done c ≠ S n) by (rewrite <-Htime; by intros ?%eq_sym%time_inj).
      intuition lia.
  Qed.

  (** The schedule respects [co], so the head of a history is its [co]-last store. *)
  Lemma newest_last_value done (X : event → Prop) x l :
    respects_vmo done → (∀ e, Store e → X e → e ∈ done) →
    lists (precedes done) (λ e, Writes x e ∧ X e) l → last_value X x (newest start x l).
  Proof.
    intros Hvmo Hdone [Hgreatest Hs]%lists_head. unfold newest, Writes in *.
    destruct (head l) as [s|]; [left|right; naive_solver].
    destruct Hgreatest as [? Hmax]. exists (name s). split_and!; try tauto; [by apply Hs|].
    intros c ? Hco.
    assert (precedes done (name s) c) by (apply Hvmo; [by right; right; left|intuition]).
    apply (irreflexivity (precedes done) c). destruct (Hmax c) as [->|]; [tauto|done|by etrans].
  Qed.

  Lemma visible_last_value done m (X : event → Prop) x :
    represents done m → respects_vmo done → (∀ e, Store e → X e ↔ e ∈ done) →
    last_value X x (visible start m x).
  Proof.
    intros Hm ? HX. apply (newest_last_value done); [done|apply HX|].
    eapply lists_mono; [apply Hm| |done]. intros e. specialize (HX e). unfold Writes. tauto.
  Qed.

  Lemma image_last_value done m x :
    represents done m → respects_vmo done → last_value (.∈ persisted m) x (image start m x).
  Proof.
    intros Hm ?. pose proof (persisted_visible _ _ (persisted_ok _ _ Hm)).
    apply (newest_last_value done); [done|naive_solver|].
    eapply lists_filter; [apply Hm|naive_solver|simpl; tauto].
  Qed.
End represents.
