(** Recovery, updates, syncs and reads each keep the crash invariant.

    Between calls the heap is [is_open]. Recovery establishes that from any recoverable image,
    and each command takes it to itself. *)
From Perdure Require Export Commits Boot Collection.

Section client.
  Context (L : layout) (App : application) (first : state App) (HApp : functional App).
  Context `{!logicG (report (operation App)) Σ, !ghost_names}.
  Notation wp := (wp (recoverable L App first)).
  Notation medium := (medium L App first).

  Record stands_for (st : handle) (s : state App) (h durable : heap) : Prop := {
    stands_slots : length (roots st) = slots L;
    stands_collected : collected L h (roots st) (shape App s) (counts st);
    stands_accounts : accounts L (free st) (retired st) h durable;
  }.

  (** The heap between calls: [s] is its state, and a crash leaves one of [recent]. *)
  Definition is_open (st : handle) (s : state App) (recent : list (state App)) : iProp Σ :=
    ∃ h durable headers, ⌜stands_for st s h durable⌝ ∗
      medium recent h durable (null :: roots st) headers.

  Lemma accounts_settled free retired h durable :
    accounts L free retired h durable → accounts L (retired ++ free) [] h h.
  Proof.
    intros [Hspare _]. split; [done|].
    intros a [_ Hno_node]%Hspare. split; [done|apply not_elem_of_nil].
  Qed.

  (** The old version's blocks are retired, not freed: the durable heap still has them. *)
  Lemma reclaim_spec st working s before old_ts recent h headers :
    before ⊆ h → collected L before (roots st) old_ts (counts st) →
    length working = slots L → Forall2 (denotes h) working (shape App s) →
    accounts L (free st) [] h h →
    medium recent h h (null :: working) headers -∗
    wp (reclaim L App AfterNextFence st working) (λ st', ∃ live,
      ⌜stands_for st' s live h⌝ ∗ medium recent live h (null :: roots st') headers).
  Proof.
    iIntros (Hbefore Hcollected Hslots Hworking [Hspare _]) "Hmedium". rewrite /reclaim.
    iApply (wp_read with "Hmedium").
    { intros Hfits. eapply (inspects_recount L h); [done|by intros mem []|done..]. }
    iIntros (counts' (live & Hsub & Hlive)) "Hmedium". iApply wp_return. iExists live.
    iSplit; [iPureIntro|by iApply (medium_forget with "Hmedium")].

    pose proof (λ a, elem_of_uncounted _ _ _ _ _ a Hlive) as Hgarbage.
    split; [done..|]. split; intros a; simpl; rewrite ?elem_of_app elem_of_list_filter.
    - (* A free block had no node, so it is uncounted. The other uncounted ones are retired. *)
      rewrite -Hgarbage. destruct (decide (a ∈ free st)) as [Hfree|]; [|tauto].
      split; [intros _|tauto]. apply Hspare in Hfree as [Hpool Hno_node].
      apply Hgarbage. by eauto using lookup_weaken_None.
    - (* No block has become free. *)
      intros Hfree. split; [by apply Hspare|tauto].
  Qed.

  (** The fence makes the old state durable along with the new nodes. From then on a crash leaves
      the old state or the new one, and those two are all that the judge keeps. *)
  Lemma update_spec op st s older :
    is_open st s (s :: older) -∗
    wp (update L App AfterNextFence op st) (λ st', ∃ s' older', is_open st' s' (s' :: older')).
  Proof using HApp.
    iIntros "(%h & %durable & %headers & %Hst & Hmedium)". rewrite /update.
    pose proof Hst as [Hslots Hcollected Haccounts].
    pose proof (collected_version _ _ _ _ _ Hcollected) as Hversion.

    (* Build the shadow. *)
    iApply (wp_seq with "[Hmedium]").
    { iApply (run_shadow_spec with "Hmedium"); [by apply prepare_builds|done]. }
    iIntros ([[[working p] free']|]) "(%h' & Hmedium & %Hgrown & %Hbuilt)"; last first.
    { (* It is refused, and the nodes that it made are forgotten. *)
      iApply (wp_report with "Hmedium"); [constructor|done|]. iIntros "Hmedium".
      iApply wp_return. iExists s, older, h, durable, headers.
      iSplit; [done|by iApply (medium_forget with "Hmedium")]. }
    destruct (Hbuilt _ _ eq_refl) as [(Hlength & Hworking & Hplan) Haccounts'].
    simpl in Hlength, Hworking, Hplan. rewrite Hslots in Hlength. set (s' := effect App op s) in *.
    assert (means L h' (null :: roots st) (shape App s)) as Hold.
    { by eapply means_without_log, denote_mono. }
    assert (s ∈ s' :: s :: older) as Hrecent by (right; left).

    (* Report it, so that the judge will accept the new state. *)
    iApply (wp_report _ _ _ (s' :: s :: older) with "Hmedium"); [constructor| |].
    { intros Hcovered left (s0 & Hs0 & Hmeans)%Hcovered. exists s0. split; [by right|done]. }
    iIntros "Hmedium".

    (* Settle. *)
    iApply wp_bind. rewrite /commit /settle. do 2 iApply wp_bind.
    iApply (wp_make_durable _ _ _ s with "Hmedium"); [done..|]. iIntros "Hmedium".
    iApply wp_return.

    (* Publish. *)
    iApply (wp_seq with "[Hmedium]").
    { iApply (publish_spec _ _ _ _ _ working s' with "Hmedium"); [left|done..]. }
    iIntros (_) "(%headers' & Hmedium & %Hold_or_new)".

    (* Reclaim. *)
    iApply (wp_wand with "[Hmedium]").
    { iApply (reclaim_spec _ _ s' h with "Hmedium"); [done..|by eapply accounts_settled]. }
    iIntros (st') "(%live & %Hst' & Hmedium)".

    (* Report that it has returned. *)
    iApply (wp_report _ _ _ [s'; s] with "Hmedium"); [constructor|done|]. iIntros "Hmedium".
    iApply wp_return. iExists s', [s], live, h', headers'. by iFrame "Hmedium".
  Qed.

  Lemma wp_look {A} (next : list tree → program _ A) roots ts recent h durable header headers Φ :
    Forall2 (denotes h) roots ts →
    medium recent h durable header headers -∗
    (medium recent h durable header headers -∗ wp (next ts) Φ) -∗
    wp (load_trees L roots ≫= next) Φ.
  Proof.
    iIntros (Hversion) "Hmedium Hnext". iApply (wp_read _ _ _ (ts =.) with "Hmedium").
    - intros Hfits. eapply inspects_load_trees; [by intros mem []|done..].
    - by iIntros (? <-).
  Qed.

  Lemma perform_spec c st s older :
    is_open st s (s :: older) -∗
    wp (perform L App AfterNextFence c st)
      (λ st', ∃ s' older', is_open st' s' (s' :: older') ∗ ⌜c = Sync → retired st' = []⌝).
  Proof using HApp.
    iIntros "Hopen". destruct c as [op| |]; cbn [perform].
    - iApply (wp_wand with "[Hopen]"); [by iApply update_spec|].
      iIntros (st') "(%s' & %older' & Hopen)". iExists s', older'. by iFrame "Hopen".
    - (* Sync: after the fence a crash can leave only [s], and needs no retired block. *)
      iDestruct "Hopen" as (h durable headers Hst) "Hmedium".
      assert (means L h (null :: roots st) (shape App s)) as Hmeans.
      { apply means_without_log; apply Hst. }
      rewrite /settle. do 2 iApply wp_bind.
      iApply (wp_make_durable _ _ _ s with "Hmedium"); [left|done|]. iIntros "Hmedium".
      iApply wp_return. iApply (wp_report _ _ _ [s] with "Hmedium"); [constructor| |].
      { intros _ left <-. exists s. split; [left|done]. }
      iIntros "Hmedium". iApply wp_return. iExists s, []. iSplit; [|done].
      iExists h, h, _. iFrame "Hmedium".
      iPureIntro. split; [apply Hst..|eapply accounts_settled, Hst].
    - (* Look: the roots lead to the trees of [s]. *)
      iDestruct "Hopen" as (h durable headers Hst) "Hmedium".
      iApply (wp_look with "Hmedium"); [apply Hst|]. iIntros "Hmedium".
      iApply (wp_report with "Hmedium"); [constructor|done|]. iIntros "Hmedium".
      iApply wp_return. iExists s, older. iSplit; [|done].
      iExists h, durable, headers. by iFrame "Hmedium".
  Qed.

  (** The spare blocks are those without a node, and the nodes are those that the roots reach. *)
  Lemma is_open_garbage st s recent :
    is_open st s recent ⊢
    knows Now (λ mem, ∀ a, a ∈ retired st ++ free st ↔ is_garbage L mem a)%type.
  Proof.
    iIntros "(%h & %durable & %headers & %Hst & Hmedium)".
    destruct Hst as [Hslots Hcollected [Hspare _]].
    rewrite medium_knows. iApply (knows_mono with "Hmedium").
    intros mem [Hlaid_out [_ Hroots%array_in_seq]] a. rewrite Hslots in Hroots.
    rewrite Hspare. by eapply collected_is_garbage.
  Qed.

  Lemma perform_all_spec commands st s older :
    is_open st s (s :: older) -∗
    wp (perform_all L App AfterNextFence commands st) (λ st', ∃ s' recent, is_open st' s' recent ∗
      ⌜from_option (.= Sync) (retired st = []) (last commands) → retired st' = []⌝).
  Proof using HApp.
    revert st s older.
    induction commands as [|c later IH]; iIntros (st s older) "Hopen"; cbn [perform_all].
    { iApply wp_return. iExists _, _. iFrame "Hopen". auto. }
    iApply (wp_seq with "[Hopen]"); [by iApply perform_spec|].
    iIntros (st1) "(%s1 & %older1 & Hopen & %Hfirst)".
    iApply (wp_wand with "[Hopen]"); [by iApply IH|].
    iIntros (st2) "(%s2 & %recent & Hopen & %Hlater)".
    iExists _, _. iFrame "Hopen".
    iPureIntro. rewrite last_cons. destruct (last later); simpl in *; auto.
  Qed.

  (** * Recovery *)

  Lemma finish_log_spec log entries stored working s recent h :
    s ∈ recent → logs h log entries → completes entries stored working →
    length working = slots L → Forall2 (denotes h) working (shape App s) →
    medium recent h h (log :: stored) (log :: stored =.) -∗
    wp (finish_log App log entries) (λ _, medium recent h h (null :: working) (null :: working =.)).
  Proof.
    iIntros (Hrecent Hlog Hstored Hslots Hworking) "Hmedium".
    rewrite /finish_log. case_decide as Hnull.
    - (* There is no log. *)
      rewrite /logs decide_True // in Hlog. subst.
      apply completes_nil in Hstored as ->. by iApply wp_return.
    - (* There is one, and it is applied just as a commit would. *)
      iApply (wp_seq with "[Hmedium]").
      { by iApply (apply_log_spec _ _ _ _ _ working s with "Hmedium"). }
      iIntros (_) "(%headers & Hmedium & _)".
      iApply (wp_make_durable _ _ _ s with "Hmedium"); [done|by apply means_without_log|auto].
  Qed.

  (** Recovery computes what [means] specifies. It stores only to finish the log, and every header
      on the way stands for [s] too, so it may crash at any point. *)
  Lemma recover_spec s recent h header :
    s ∈ recent → means L h header (shape App s) →
    medium recent h h header (header =.) -∗
    wp (recover L App) (λ st, ∃ live, ⌜stands_for st s live live ∧ retired st = []⌝ ∗
      medium recent live live (null :: roots st) (null :: roots st =.)).
  Proof.
    intros Hs Hmeans. remember (shape App s) as ts eqn:Hts.
    destruct Hmeans as [log stored entries working ts Hlog Hstored Hslots Hworking]. subst ts.
    iIntros "Hmedium". rewrite /recover.

    (* Read the log word, the roots and the log. *)
    iApply (wp_read _ _ _ (log =.) with "Hmedium").
    { intros _. apply inspects_load. by intros mem (_ & Hlog_word & _). }
    iIntros (? <-) "Hmedium".
    iApply (wp_read _ _ _ (stored =.) with "Hmedium").
    { intros _. rewrite -Hslots -(completes_length _ _ _ Hstored).
      apply inspects_load_words. by intros mem (_ & _ & Hroots). }
    iIntros (? <-) "Hmedium".
    iApply (wp_read _ _ _ (entries =.) with "Hmedium").
    { intros _. unfold load_log, logs in *. case_decide; [done|].
      apply fmap_Some in Hlog as (n & Hn & ->).
      eapply inspects_bind; [eapply inspects_load_node; [by intros mem []|done]|done]. }
    iIntros (? <-) "Hmedium". rewrite (completes_with_entries _ _ _ Hstored).

    (* Count references, starting from none. *)
    iApply (wp_read with "Hmedium").
    { intros Hfits. eapply (inspects_recount L h);
        [done|by intros mem []|apply map_empty_subseteq|apply collected_nothing|done]. }
    iIntros (counts (live & Hsub & Hlive)) "Hmedium".
    pose proof (λ a, elem_of_uncounted _ _ _ _ _ a Hlive) as Hgarbage.

    (* Finish the log. After that no crash needs an uncounted block, so all of those are free. *)
    iApply (wp_seq with "[Hmedium]").
    { by iApply (finish_log_spec _ _ _ working s with "Hmedium"). }
    iIntros (_) "Hmedium". iApply wp_return. iExists live. iSplit.
    - iPureIntro. split; [|done]. split; [done..|]. split; [done|].
      intros a [_ Hno_node]%Hgarbage. split; [done|apply not_elem_of_nil].
    - iApply (medium_forget with "Hmedium"); [done..|].
      intros _ left <-. eauto using means_without_log, collected_version.
  Qed.

  (** One boot, from a recoverable image to a heap that leaks nothing. *)
  Lemma client_spec commands reports img :
    recoverable L App first reports img →
    at_power_on (heap_size L) img reports ⊢
    wp (client L App AfterNextFence commands) (λ st, knows Now (no_leak L commands st)).
  Proof using HApp.
    intros Hsafe. rewrite medium_at_power_on // /client.
    iIntros "(%recent & %h & %header & %s & [%Hrecent %Hmeans] & Hmedium)".

    (* Recover, and report the state that was found. The judge forgets all others. *)
    iApply (wp_seq with "[Hmedium]"); [by iApply (recover_spec s with "Hmedium")|].
    iIntros (st) "(%live & [%Hst %Hnone_retired] & Hmedium)".
    iApply (wp_look with "Hmedium"); [apply Hst|]. iIntros "Hmedium".
    iApply (wp_report _ _ _ [s] with "Hmedium"); [by constructor| |].
    { intros _ left <-. exists s. split; [left|apply means_without_log; apply Hst]. }
    iIntros "Hmedium".

    (* Run the commands. *)
    iApply (wp_wand with "[Hmedium]").
    { iApply (perform_all_spec _ _ s []). iExists _, _, _. by iFrame "Hmedium". }
    iIntros (st') "(%s' & %recent' & Hopen & %Hsynced)".
    rewrite is_open_garbage. iApply (knows_mono with "Hopen").
    intros mem Hgarbage. split; [done|]. destruct (last commands); simpl in *; auto.
  Qed.
End client.
