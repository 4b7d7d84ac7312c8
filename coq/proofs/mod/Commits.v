(** Building a shadow and publishing it, in the logic.

    Building writes only to free blocks, which no crash needs. Publishing writes only to the
    header, and each header that may survive stands for the old state or the new one. *)
From Perdure Require Export Medium.

Section commits.
  Context (L : layout) (App : application) (first : state App).
  Context `{!logicG (report (operation App)) Σ, !ghost_names}.
  Implicit Types (h durable : heap) (stored working free retired : list node_id).
  Notation wp := (wp (recoverable L App first)).
  Notation medium := (medium L App first).
  Notation covered := (covered L App).

  (** Every block without a node is free or retired, and no crash needs a free one. *)
  Record accounts free retired h durable : Prop := {
    accounts_spare a : a ∈ retired ++ free ↔ a ∈ pool L ∧ h !! a = None;
    accounts_free a : a ∈ free → durable !! a = None ∧ a ∉ retired;
  }.

  Lemma accounts_allocate a n free retired h durable :
    a ∈ free → accounts free retired h durable →
    accounts (without a free) retired (<[a := n]> h) durable.
  Proof.
    intros Ha [Hspare Hfree]. split; intros b.
    - specialize (Hspare b). rewrite ->elem_of_app in Hspare.
      rewrite elem_of_app elem_of_without lookup_insert_None.
      destruct (Hfree a Ha) as [_ Hnot_retired]. destruct (decide (b = a)) as [->|]; naive_solver.
    - intros [_ Hb]%elem_of_without. auto.
  Qed.

  (** Running a shadow adds nodes to the heap that loads see, and changes nothing else. *)
  Lemma run_shadow_spec {A} (s : shadow A) post free retired recent h durable header headers :
    builds h s post → accounts free retired h durable →
    medium recent h durable header headers -∗
    wp (run_shadow L App s free) (λ built, ∃ h', medium recent h' durable header headers ∗
      ⌜h ⊆ h' ∧ ∀ result free', built = Some (result, free') →
         post h' result ∧ accounts free' retired h' durable⌝).
  Proof.
    revert free h. induction s as [result| |a k IH|n k IH];
      iIntros (free h Hs Haccounts) "Hmedium"; cbn [run_shadow].
    - (* Done. *)
      iApply wp_return. iExists h. iFrame "Hmedium".
      iPureIntro. split; [done|]. by intros ?? [= <- <-].
    - (* GiveUp. *)
      iApply wp_return. iExists h. by iFrame "Hmedium".
    - (* Fetch: the node exists, so the loads find it. *)
      destruct Hs as (n & Hn & Hk). iApply (wp_read _ _ _ (n =.) with "Hmedium").
      { intros _. eapply inspects_load_node; [by intros mem []|done]. }
      iIntros (? <-). by iApply IH.
    - (* New: unless the allocator fails, the node goes into a free block. *)
      iApply wp_bind. iApply wp_pick. iIntros (i).
      destruct (free !! i) as [a|] eqn:Ha; [case_decide as Hsmall|].
      2,3: iApply wp_return; iExists h; by iFrame "Hmedium".
      apply elem_of_list_lookup_2 in Ha.
      assert (a ∈ pool L ∧ h !! a = None) as [Hpool Hfresh].
      { apply Haccounts, elem_of_app. by right. }
      assert (a ≠ null) as Hnonnull.
      { intros ->. by apply (null_not_in_pool L). }
      iApply (wp_write_node with "Hmedium"); [done|by apply Haccounts|done|]. iIntros "Hmedium".
      iApply (wp_wand with "[Hmedium]").
      { iApply (IH with "Hmedium"); [by apply Hs|by apply accounts_allocate]. }
      iIntros (built) "(%h' & Hmedium & %Hgrown & %Hbuilt)". iExists h'. iFrame "Hmedium".
      iPureIntro. split; [|done]. etrans; [by apply insert_subseteq|done].
  Qed.

  Section publishing.
    (** The nodes are all durable, and [working] is the version of [s]. *)
    Context (recent : list (state App)) h working (s : state App) (Hs : s ∈ recent).
    Context (Hlength : length working = slots L).
    Context (Hworking : Forall2 (denotes h) working (shape App s)).
    #[local] Set Default Proof Using "Hs Hlength Hworking".

    Section logged.
      Context (log : node_id) (entries : list (nat * node_id)) (Hlog : logs h log entries).
      #[local] Set Default Proof Using "Hs Hlength Hworking Hlog".

      (** While the log word is durable, the roots may persist in any order. *)
      Definition part_applied (header : list val) : Prop :=
        ∃ stored, header = log :: stored ∧ completes entries stored working.

      Lemma write_roots_spec rest stored (headers : list val → Prop) :
        (∀ e, e ∈ rest → e ∈ entries) → completes rest stored working →
        (∀ left, headers left → part_applied left) →
        medium recent h h (log :: stored) headers -∗
        wp (write_roots App rest) (λ _, ∃ headers', medium recent h h (log :: working) headers').
      Proof.
        revert stored headers.
        induction rest as [|[slot root] rest IH];
          iIntros (stored headers Hsub Hrest Hheaders) "Hmedium"; cbn [write_roots].
        { apply completes_nil in Hrest as ->. iApply wp_return. by iExists _. }
        iApply wp_bind. iApply (wp_write_header _ _ _ part_applied with "Hmedium").
        - (* The slot exists. *)
          apply Hrest. exists root. apply (completes_entry _ _ _ Hrest). left.
        - (* The log completes a header whether or not this root has persisted. *)
          intros left (old & -> & Hold)%Hheaders. split; [by exists old|]. eexists. split; [done|].
          eapply completes_store; [done|apply Hsub; left|by auto..].
        - (* So each stands for the new state. *)
          intros left (old & -> & Hold). exists s. split; [done|by econstructor].
        - iApply IH; [intros; apply Hsub; by right|by apply completes_cons|done].
      Qed.

      (** The log word is cleared only once the roots are durable, when it no longer matters. *)
      Lemma apply_log_spec stored :
        completes entries stored working →
        medium recent h h (log :: stored) (log :: stored =.) -∗
        wp (apply_log App entries)
          (λ _, ∃ headers, medium recent h h (null :: working) headers ∗ ⌜covered [s] h headers⌝).
      Proof.
        iIntros (Hstored) "Hmedium". rewrite /apply_log.

        (* The roots. *)
        iApply (wp_seq with "[Hmedium]").
        { iApply (write_roots_spec with "Hmedium"); [done..|]. intros left <-. by exists stored. }
        iIntros (_) "[%headers Hmedium]".

        (* The fence. *)
        assert (means L h (log :: working) (shape App s)) as Hlogged.
        { econstructor; [done| |done..]. split; [done|apply Hstored|by left]. }
        iApply wp_bind. iApply (wp_make_durable with "Hmedium"); [done..|]. iIntros "Hmedium".

        (* The log word. *)
        set (either left := left = log :: working ∨ left = null :: working).
        assert (∀ states, s ∈ states → covered states h either) as Hcovered.
        { intros states Hin left [-> | ->]; eauto using means_without_log. }
        iApply (wp_write_header _ _ _ either with "Hmedium"); [done| |by auto|].
        { intros left <-. split; [by left|by right]. }
        iIntros "Hmedium". iExists either. iFrame "Hmedium". iPureIntro. apply Hcovered. left.
      Qed.
    End logged.

    (** Just after the commit's fence: a crash leaves the old state or the new one. One word
        decides which. It is the root itself if only one changes, and otherwise the log word. *)
    Lemma publish_spec old p stored :
      old ∈ recent → means L h (null :: stored) (shape App old) → carries_out h p stored working →
      medium recent h h (null :: stored) (null :: stored =.) -∗
      wp (publish App p)
        (λ _, ∃ headers,
           medium recent h h (null :: working) headers ∗ ⌜covered [s; old] h headers⌝).
    Proof.
      iIntros (Hold_recent Hold Hplan) "Hmedium".
      pose proof (means_without_log L _ _ _ Hlength Hworking) as Hnew.
      set (either new left := left = null :: stored ∨ left = new).
      assert (∀ new states, means L h new (shape App s) → s ∈ states → old ∈ states →
        covered states h (either new)) as Hcovered.
      { intros new states Hmeans Hhas_new Hhas_old left [-> | ->]; eauto. }
      destruct p as [|slot root|log entries]; cbn [publish].
      - (* Unchanged: the header stands for both states. *)
        destruct Hplan. iApply wp_return. iExists _. iFrame "Hmedium".
        iPureIntro. intros left <-. exists s. split; [left|done].
      - (* Single: the root persists or it does not. *)
        destruct Hplan as [Hslot Hstored].
        iApply (wp_write_header _ _ _ (either (null :: working)) with "Hmedium"); [done| |by auto|].
        { intros left <-. rewrite -Hstored. split; [by left|by right]. }
        rewrite /= Hstored. iIntros "Hmedium". iExists _. iFrame "Hmedium".
        iPureIntro. apply Hcovered; [done|left|right; left].
      - (* Unrelated: with the log word, the old roots stand for the new state. *)
        destruct Hplan as [Hlog Hstored].
        assert (means L h (log :: stored) (shape App s)) as Hlogged by (by econstructor).
        iApply wp_bind.
        iApply (wp_write_header _ _ _ (either (log :: stored)) with "Hmedium"); [done| |by auto|].
        { intros left <-. split; [by left|by right]. }
        iIntros "Hmedium".
        (* No root is stored until it is durable. *)
        iApply wp_bind. iApply (wp_make_durable _ _ _ s with "Hmedium"); [done..|].
        iIntros "Hmedium".
        iApply (wp_wand with "[Hmedium]"); [by iApply (apply_log_spec with "Hmedium")|].
        iIntros (_) "(%headers & Hmedium & %Hheaders)". iExists headers. iFrame "Hmedium".
        iPureIntro. intros left (s' & ->%elem_of_list_singleton & Hmeans)%Hheaders.
        exists s. split; [left|done].
    Qed.
  End publishing.
End commits.
