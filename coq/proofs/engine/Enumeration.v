(** The enumerator lists exactly the results that a program has on the machine.

    Futures.v gives those results as the futures of an unreduced system. Here [future_unfold] shows
    that the enumerator's fewer successors have the same futures, and that is all that the
    search of Searching.v asks. *)
From Perdure Require Export Settling Progress Eager.

Section enumeration.
  Context {H : hasher} (P : program).
  Notation B := (boot_of P).
  Implicit Types (n : node) (m : memory) (cs : list cpu) (X Y Z : gset event).

  (** * Persisting, early or late *)

  Lemma act_set_persisted cs m X t a c :
    act P (cs, m ◂ X) t a c = ((act P (cs, m) t a c).1, (act P (cs, m) t a c).2 ◂ X).
  Proof. by destruct a as [[| | |[]]|]. Qed.

  Lemma future_settles cs m X Y o r :
    settles B m X Y → future P (cs, m ◂ Y) o r → future P (cs, m ◂ X) o r.
  Proof.
    induction 1 as [|X ? Y (s & Hs & ->) _ IH]; [done|]. intros ?%IH.
    by eapply future_move; [apply (moves_persist P cs _ s Hs)|].
  Qed.

  Lemma future_settles_from cs m Y o r :
    settles B m (persisted m) Y → future P (cs, m ◂ Y) o r → future P (cs, m) o r.
  Proof. intros. rewrite <-(set_persisted_same m). by eapply future_settles. Qed.

  (** After the crash, having persisted more does no harm. *)
  Lemma future_more n observed r Z :
    future P n (Some observed) r → persisted n.2 ⊆ Z → future P (n.1, n.2 ◂ Z) (Some observed) r.
  Proof.
    remember (Some observed) as o eqn:Ho. intros Hfuture. revert Z.
    induction Hfuture as [| |n n' o r Hmove _ IH]; intros Z HZ; [by eapply future_end|done|].
    assert (∀ l, enabled B n.2 l → (∀ s, l = Persist s → name s ∉ Z) → enabled B (n.2 ◂ Z) l)
      as Hmore.
    { intros l ?. apply (enabled_more _ _ (persisted n.2)); [by rewrite set_persisted_same|done]. }
    specialize (IH Ho). destruct Hmove as [cs m t c a c'|cs m t s|cs m s]; cbn [fst snd] in *.
    - eapply future_move; [eapply moves_thread; [done..|]|].
      + destruct a; [|done]. by apply Hmore.
      + rewrite act_set_persisted. apply IH. by destruct a as [[]|].
    - eapply future_move; [apply (moves_drain P cs _ t s); [done|by apply Hmore]|by apply IH].
    - destruct (decide (name s ∈ Z)); [apply (IH Z); simpl; set_solver|].
      eapply future_move; [apply (moves_persist P cs _ s), Hmore; [done|congruence]|].
      apply (IH ({[name s]} ∪ Z)). simpl. set_solver.
  Qed.

  (** * The enumerator's steps *)

  Inductive lazily : relation node :=
    | lazily_thread cs m X t c a c' :
        cs !! t = Some c → asks (next_move P (codes P !!! t) c) a c' →
        settles B m (persisted m) X → permits P (m ◂ X) t a →
        lazily (cs, m) (act P (cs, m ◂ X) t a c')
    | lazily_drain cs m t s :
        t < length cs → enabled B m (Drain t s) → lazily (cs, m) (cs, next B m (Drain t s)).

  Lemma lazily_at_once cs m t c a c' :
    cs !! t = Some c → asks (next_move P (codes P !!! t) c) a c' → permits P m t a →
    lazily (cs, m) (act P (cs, m) t a c').
  Proof.
    intros. rewrite <-(set_persisted_same m) at 2.
    eapply lazily_thread; [done|done|apply rtc_refl|by rewrite set_persisted_same].
  Qed.

  (** Every successor is a drain, or some persists and then one step of a thread. *)
  Lemma successors_lazily n n' : n' ∈ successors P n → lazily n n'.
  Proof.
    destruct n as [cs m]. unfold successors. destruct (eager P _) as [n1|] eqn:Heager.
    { intros ->%elem_of_list_singleton.
      apply eager_Some in Heager as (t & c & a & c' & Hc & Hasks & Ha & ->).
      eapply lazily_at_once; eauto using eager_permitted. }
    intros [Hthread|Hdrain]%elem_of_app.
    - apply elem_of_list_bind in Hthread as ([t mv] & Hstep & (c & Hc & Hmv)%elem_of_next_moves).
      unfold thread_steps in Hstep. destruct mv; try by apply elem_of_nil in Hstep.
      { (* A computation needs nothing of memory. *)
        apply elem_of_list_singleton in Hstep as ->.
        eapply lazily_at_once; [done|rewrite <-Hmv; constructor|done]. }
      (* Any other move starts from a state that is prepared for it. *)
      all: apply elem_of_list_fmap in Hstep as (m' & -> & Hprepared).
      all: apply prepared_sound in Hprepared as (X & -> & Hsettles & Henabled).
      all: eapply lazily_thread; [done|rewrite <-Hmv; constructor|done..].
    - apply elem_of_list_bind in Hdrain
        as (t & (s & -> & Hs)%elem_of_list_fmap & [_ Ht]%elem_of_seq).
      apply lazily_drain; [done|]. simpl in *. destruct (last _); set_solver.
  Qed.

  Lemma successors_descend n n' : n' ∈ successors P n → steps_left P n' < steps_left P n.
  Proof.
    intros [cs m X|]%successors_lazily; [|by apply steps_left_drain].
    by eapply (steps_left_act P cs (m ◂ X)).
  Qed.

  Lemma successors_sound n n' o r : n' ∈ successors P n → future P n' o r → future P n o r.
  Proof.
    intros [cs m X|]%successors_lazily ?.
    - eapply future_settles_from, future_move; [done|by eapply moves_thread|done].
    - eapply future_move; [by apply moves_drain|done].
  Qed.

  Lemma thread_steps_complete cs m Y t mv a c' :
    asks mv a c' → settles B m (persisted m) Y → permits P (m ◂ Y) t a →
    ∃ X, act P (cs, m ◂ X) t a c' ∈ thread_steps P (cs, m) (t, mv) ∧ settles B m X Y.
  Proof.
    intros Hasks HY Hpermits. destruct a as [a|].
    2: { inversion Hasks. exists (persisted m). rewrite set_persisted_same. by split; [left|]. }
    destruct (prepared_complete B m t a Y) as (X & HX & ?); [done..|]. exists X. split; [|done].
    inversion Hasks; subst; unfold thread_steps; cbn [fst snd]; simpl in Hpermits;
      try (assert (read B m t x = v) as -> by (symmetry; apply Hpermits));
      apply elem_of_list_fmap; by exists (m ◂ X).
  Qed.

  Lemma elem_of_observations m e :
    e ∈ observations P m ↔
    ∃ Y, settles B m (persisted m) Y ∧ observes P (sights P (m ◂ Y)) (fresh_cpu P) e.
  Proof.
    unfold observations. destruct (observer P) as [|i code] eqn:Hcode.
    - assert (∀ sees, observes P sees (fresh_cpu P) e ↔ e = Ended (initial_registers P)) as Hnone.
      { intros. rewrite <-(observe_spec P _ 0) by (by rewrite Hcode). simpl. rewrite Hcode.
        simpl. naive_solver. }
      setoid_rewrite Hnone. rewrite elem_of_list_singleton. split; [|by intros (_ & _ & ?)].
      exists (persisted m). by split; [apply rtc_refl|].
    - rewrite <-Hcode, elem_of_list_omap. apply exist_proper. intros Y.
      by rewrite elem_of_settlings, observe_spec.
  Qed.

  Definition decided_here (marks : list ending) n (o : option ending) (r : ending) : Prop :=
    match o with
    | Some observed => ∃ f, finish P n = Some f ∧ r ∈ f observed
    | None => ∃ observed, observed ∈ marks ∧ future P n (Some observed) r
    end.

  (** A future begins with some persists. They can wait until after its first other step. *)
  Lemma persist_later cs m Y o r :
    future P (cs, m ◂ Y) o r → settles B m (persisted m) Y →
    decided_here (observations P m) (cs, m) o r ∨
    ∃ n', n' ∈ (next_moves P (cs, m) ≫= thread_steps P (cs, m)) ++ drains P (cs, m) ∧
      future P n' o r.
  Proof.
    remember (cs, m ◂ Y) as n eqn:Hn. intros Hfuture. revert Y Hn.
    induction Hfuture
      as [n observed f r Hfinish Hr|n observed r Hobserves Hfuture _|n n' o r Hmove Hfuture IH];
      intros Y -> HY.
    - (* The run ends, and its result does not depend on what has persisted. *)
      left. by exists f.
    - (* The crash falls. The observations allow for any persists before it. *)
      left. exists observed.
      split; [apply elem_of_observations; eauto|by eapply future_settles_from].
    - remember (m ◂ Y) as m1 eqn:Hm1.
      inversion Hmove as [?? t c a c' Hc Hasks Hpermits|?? t s Ht Hs|?? s Hs]; subst.
      + (* A thread moves. It needs only [X] to have persisted, and the rest can follow. *)
        right.
        destruct (thread_steps_complete cs m Y t _ a c' Hasks) as (X & Hstep & Hrest); [done..|].
        exists (act P (cs, m ◂ X) t a c'). split.
        * apply elem_of_app. left. apply elem_of_list_bind. eexists. split; [done|].
          apply elem_of_next_moves. eauto.
        * rewrite act_set_persisted in Hfuture |- *. eapply future_settles; [|exact Hfuture].
          destruct a; [by apply settles_next|done].
      + (* A store drains, and all the persists can follow. *)
        right. exists (cs, next B m (Drain t s)). split.
        * apply elem_of_app. right. apply elem_of_list_bind. exists t.
          split; [|apply elem_of_seq; simpl; lia]. apply elem_of_list_fmap. exists s.
          split; [done|]. change (last (buffer (core_of m t)) = Some s) in Hs.
          simpl. rewrite Hs. left.
        * apply (future_settles_from _ _ Y); [|exact Hfuture].
          by apply (settles_next B m (Drain t s)).
      + (* One more store persists. *)
        apply (IH ({[name s]} ∪ Y)); [done|]. eapply rtc_r; [done|]. by exists s.
  Qed.

  (** Neither reduction loses a future, and neither invents one. *)
  Lemma future_unfold n o r :
    future P n o r ↔
    decided_here (crashes P n) n o r ∨ ∃ n', n' ∈ successors P n ∧ future P n' o r.
  Proof.
    destruct n as [cs m]. split.
    - intros Hfuture. unfold crashes, successors. destruct (eager P _) as [n'|] eqn:Heager.
      + (* An eager step can come first. *)
        right. exists n'. split; [left|]. by apply (future_eager _ _ _ _ _ Heager).
      + (* Persists can come later. *)
        apply (persist_later cs m (persisted m)); [by rewrite set_persisted_same|apply rtc_refl].
    - intros [Hhere|(n' & Hsuccessor & Hfuture)]; [|by eapply successors_sound].
      destruct o as [observed|].
      { destruct Hhere as (f & Hfinish & Hr). by eapply future_end. }
      (* The enumerator goes on from a crash without the persists that it assumed. *)
      destruct Hhere as (observed & Hin & Hfuture). unfold crashes in Hin.
      destruct (eager P _); [by apply elem_of_nil in Hin|].
      apply elem_of_observations in Hin as (Y & HY & Hobserves).
      eapply future_settles_from; [exact HY|]. apply (future_crash _ _ observed); [done|].
      apply (future_more (cs, m)); [done|by eapply settles_subseteq].
  Qed.

  (** Both sides are the futures of the first node. *)
  Theorem elem_of_enumerate r : r ∈ enumerate P ↔ yields P machine_allows r.
  Proof.
    trans (future P (first_node P) None r); [|split; [apply future_yields|apply yields_future]].
    unfold enumerate.
    rewrite (elem_of_search _ _ _ (steps_left P) successors_descend (future P) future_unfold).
    - split.
      + intros (n & o & (met & [= -> ->]%elem_of_list_singleton & Ho) & ?).
        by destruct o; [apply elem_of_nil in Ho|].
      + exists (first_node P), None. split; [|done]. exists []. by split; [left|].
    - intros n (met & [= -> ->]%elem_of_list_singleton & _). apply Nat.lt_succ_diag_r.
  Qed.
End enumeration.
