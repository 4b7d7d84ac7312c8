(** The routines of HeapLayout.v read what the heap holds, and [collect] finds exactly its garbage. *)
From Perdure Require Export Denotation Inspection.

Implicit Types (h : heap) (a b : node_id).

Lemma elem_of_without a b blocks : b ∈ without a blocks ↔ b ≠ a ∧ b ∈ blocks.
Proof. apply (elem_of_list_filter (λ b, b ≠ a)). Qed.

Lemma without_shorter a blocks : a ∈ blocks → length (without a blocks) < length blocks.
Proof.
  assert (∀ l, length (without a l) ≤ length l) as Hle.
  { unfold without. induction l; [done|]. rewrite filter_cons. case_decide; simpl; lia. }
  unfold without in *. induction 1 as [a l|a b l ? IH]; rewrite filter_cons; case_decide; simpl;
    [done|specialize (Hle l); lia|specialize (IH Hle); lia..].
Qed.

Section reading.
  Context (L : layout).

  Lemma null_not_in_pool : null ∉ pool L.
  Proof. intros (i & ? & _)%elem_of_list_fmap. unfold null in *. lia. Qed.

  Definition fits h : Prop := ∀ a n, h !! a = Some n → a ∈ pool L ∧ length (words_of n) ≤ block_size L.
  Definition laid_out (mem : contents) h : Prop := ∀ a n, h !! a = Some n → array_in mem (start_of L a) (words_of n).

  Lemma fits_mono h h' : h' ⊆ h → fits h → fits h'.
  Proof. intros ? Hfits a n ?. by eapply Hfits, lookup_weaken. Qed.

  (** [h] has just the nodes that the roots reach. *)
  Definition all_reached h (roots : list node_id) : Prop := ∀ a, is_Some (h !! a) → reaches (links_of h) roots a.

  (** What collection establishes: [garbage] is the rest of the pool. *)
  Record collected h (roots : list node_id) (ts : list tree) (garbage : list node_id) : Prop := {
    collected_version : Forall2 (denotes h) roots ts;
    collected_reached : all_reached h roots;
    collected_garbage a : a ∈ garbage ↔ a ∈ pool L ∧ h !! a = None;
  }.

  Lemma collected_is_garbage mem h roots ts garbage :
    laid_out mem h → roots_in L mem = roots → collected h roots ts garbage →
    ∀ a, a ∈ garbage ↔ is_garbage L mem a.
  Proof.
    intros Hmem Hroots [Hts Hreached Hgarbage] a. unfold is_garbage.
    rewrite Hgarbage, Hroots, (reaches_ext (links_of h)), eq_None_not_Some.
    - split; intros [Ha Hnot]; (split; [done|]); intros ?; apply Hnot; [|by auto].
      eapply reaches_node; [done..|]. intros ->. by apply null_not_in_pool.
    - intros b Hb ?. destruct (reaches_node _ _ _ _ Hts Hb) as [n Hn]; [done|].
      unfold links_of, links_in. rewrite Hn. apply Hmem, array_in_app in Hn as [[-> ?] _].
      rewrite Nat2Z.id. by apply array_in_seq.
  Qed.

  Context {note : Type} (φ : contents → Prop).
  Notation inspects := (inspects (note := note) φ).

  Lemma inspects_load_counted x vs :
    (∀ mem, φ mem → array_in mem x (counted vs)) → inspects (load_counted x) (vs =.).
  Proof.
    intros Hvs. eapply inspects_bind; [apply inspects_load, Hvs|].
    rewrite Nat2Z.id. apply inspects_load_words, Hvs.
  Qed.

  Context h (Hh : ∀ mem, φ mem → laid_out mem h) (Hfits : fits h).

  Lemma inspects_load_node a n : h !! a = Some n → inspects (load_node L a) (n =.).
  Proof using Hh.
    intros Hn. pose proof (λ mem Hmem, proj1 (array_in_app _ _ _ _) (Hh mem Hmem a n Hn)) as Hwords.
    eapply inspects_bind; [apply (inspects_load_counted _ (links n)), Hwords|].
    eapply inspects_bind; [apply (inspects_load_counted _ (payload n)), Hwords|]. by destruct n.
  Qed.

  (** A path visits no block twice, so it is no longer than the list of those it may use. *)
  Lemma inspects_load_tree fuel usable part a t :
    part ⊆ h → (∀ b, is_Some (part !! b) → b ∈ usable) → length usable ≤ fuel →
    denotes part a t → inspects (load_tree L fuel a) (t =.).
  Proof using Hh.
    revert usable part a t. induction fuel as [|fuel IH]; intros usable part a t Hpart Husable ? [|b n ts ? Hn ?];
      try done; pose proof (without_shorter b usable (Husable b (mk_is_Some _ _ Hn))); [lia|].
    cbn [load_tree]. rewrite decide_False by done.
    eapply inspects_bind; [by eapply inspects_load_node, lookup_weaken|].
    apply (inspects_bind _ _ _ ts); [|done]. apply inspects_mapM.
    eapply Forall2_impl; [by apply (children_denote_without_parent part b)|].
    intros c child. apply (IH (without b usable)); [etrans; [apply delete_subseteq|done]| |lia].
    intros d [??]%lookup_delete_is_Some. apply elem_of_without. auto.
  Qed.

  Lemma inspects_load_trees roots ts : Forall2 (denotes h) roots ts → inspects (load_trees L roots) (ts =.).
  Proof using Hh Hfits.
    intros Hts. apply inspects_mapM, (Forall2_impl _ _ _ _ Hts). intros a t.
    apply (inspects_load_tree _ (pool L)); [done|by intros b [n []%Hfits]|].
    unfold pool. by rewrite length_fmap_seq.
  Qed.

  Section marking.
    Context (roots : list node_id) (ts : list tree) (Hts : Forall2 (denotes h) roots ts).
    Notation reached := (reaches (links_of h) roots).

    (** Each root, and each link of a marked block, is marked or waiting. *)
    Record marking (to_visit unmarked : list node_id) : Prop := {
      unmarked_in_pool a : a ∈ unmarked → a ∈ pool L;
      waiting_reached a : a ∈ to_visit → reached a;
      marked_reached a : a ∈ pool L → a ∉ unmarked → reached a;
      roots_seen a : a ∈ roots → a ∈ unmarked → a ∈ to_visit;
      links_seen a b : a ∈ pool L → a ∉ unmarked → b ∈ links_of h a → b ∈ unmarked → b ∈ to_visit;
    }.

    Definition is_unreached (garbage : list node_id) : Prop :=
      (∀ a, a ∈ garbage → a ∈ pool L ∧ ¬ reached a) ∧ (∀ a, a ∈ pool L → a ∉ garbage → reached a).

    Lemma marking_done to_visit unmarked :
      marking to_visit unmarked → (∀ a, a ∈ to_visit → a ∉ unmarked) → is_unreached unmarked.
    Proof using Hts Hfits.
      intros [Hpool _ Hmarked Hroots Hlinks] Hnone. split; [|done].
      intros a Ha. split; [by auto|]. intros Hreached. revert Ha.
      induction Hreached as [a|a b Ha IH ?]; intros Hin; (eapply Hnone; [|exact Hin]); [by auto|].
      destruct (reaches_node _ _ _ _ Hts Ha) as [n [? _]%Hfits]; [done|]. by apply (Hlinks a).
    Qed.

    Lemma inspects_mark fuel to_visit unmarked :
      length unmarked ≤ fuel → marking to_visit unmarked → inspects (mark L fuel to_visit unmarked) is_unreached.
    Proof using Hts Hfits Hh.
      revert to_visit unmarked. induction fuel as [|fuel IH]; intros to_visit unmarked Hfuel Hmarking.
      { apply (marking_done _ _ Hmarking). intros a _ ?%without_shorter. lia. }
      cbn [mark]. pose proof (elem_of_list_filter (λ a, a ∈ unmarked) to_visit) as Hwaiting.
      destruct (filter _ to_visit) as [|a others].
      { apply (marking_done _ _ Hmarking). intros a ??. by eapply not_elem_of_nil, Hwaiting. }
      destruct Hmarking as [Hpool Hreached Hmarked Hroots Hlinks].
      destruct (proj1 (Hwaiting a)) as [Ha Hvisit]; [left|].
      assert (a ≠ null) by (intros ->; by apply null_not_in_pool, Hpool).
      destruct (reaches_node _ _ _ a Hts) as [n Hn]; [by auto..|].
      assert (links_of h a = links n) as Hlinks_a by (unfold links_of; by rewrite Hn).
      assert (∀ b, b ≠ a → b ∈ unmarked → b ∈ to_visit → b ∈ links n ++ others) as Hstill.
      { intros b ???. apply elem_of_app. right. by destruct (proj1 (elem_of_cons _ _ _) (proj2 (Hwaiting b) ltac:(done))). }
      eapply inspects_bind; [by apply inspects_load_node|].
      apply IH; [apply without_shorter in Ha; lia|]. split.
      - intros b [_ ?]%elem_of_without. auto.
      - intros b [?|?]%elem_of_app; [|apply Hreached, Hwaiting; by right].
        apply (reaches_link _ _ a); [by auto..|by rewrite Hlinks_a].
      - intros b ?. rewrite elem_of_without. destruct (decide (b = a)) as [->|]; auto.
      - intros b ? [??]%elem_of_without. auto.
      - intros b c ?. rewrite !elem_of_without. intros ? Hc [??]. destruct (decide (b = a)) as [->|].
        + apply elem_of_app. left. by rewrite <-Hlinks_a.
        + apply Hstill, (Hlinks b); auto.
    Qed.

    Lemma inspects_collect :
      inspects (collect L roots) (λ garbage, ∃ live, live ⊆ h ∧ collected live roots ts garbage).
    Proof using Hts Hfits Hh.
      eapply inspects_mono.
      { apply inspects_mark; [unfold pool; by rewrite length_fmap_seq|]. split; try done. apply reaches_root. }
      intros garbage [Hgarbage Hothers]. set (live := filter (λ entry, entry.1 ∉ garbage) h).
      assert (∀ a n, live !! a = Some n ↔ h !! a = Some n ∧ a ∉ garbage) as Hlive by apply map_filter_lookup_Some.
      exists live. split; [apply map_filter_subseteq|]. clearbody live.
      assert (∀ a, reached a → live !! a = h !! a) as Hkept.
      { intros a ?. apply option_eq. intros n. rewrite Hlive. specialize (Hgarbage a). tauto. }
      split; [by eapply denote_local|..].
      - intros a [n [[? _]%Hfits ?]%Hlive]. apply (reaches_ext (links_of h)); [|by auto].
        intros b ? _. unfold links_of. by rewrite Hkept.
      - intros a. rewrite eq_None_not_Some. split.
        + intros Ha. split; [by apply Hgarbage|]. by intros [n [_ ?]%Hlive].
        + intros [Ha Hnot]. destruct (decide (a ∈ garbage)); [done|]. destruct Hnot. rewrite Hkept by auto.
          eapply reaches_node; [by eauto..|]. intros ->. by apply null_not_in_pool.
    Qed.
  End marking.
End reading.
