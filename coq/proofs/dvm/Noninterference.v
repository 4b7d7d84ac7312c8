(** Without preload, two runs that differ only in outsiders' secrets look the same
    to the insiders. The runs go in lockstep. *)
From Perdure Require Export Isolation.
#[local] Open Scope N_scope.

Section noninterference.
  Context {D : design} (Hsound : sound D) (insider : process → bool).
  #[local] Set Default Proof Using "All".
  Implicit Types (s t : state D) (k : key) (p : process) (q : request).

  Definition same_control s t : Prop := os s = os t ∧ mmu s = mmu t.

  (** The two states differ only in what the outsiders' pages and the unused frames hold, and in
      what the outsiders have been told. *)
  Record agree s t : Prop := {
    agree_left : invariant s;
    agree_right : invariant t;
    agree_control : same_control s t;
    agree_observed : observed insider s = observed insider t;
    agree_contents k o : insider k.1 = true → contents s k o = contents t k o;
  }.

  Lemma agree_note s t events : agree s t → agree (note s events) (note t events).
  Proof.
    intros [Hs Ht Hcontrol Hobserved Hcontents]. split; [by apply invariant_note..|done| |done].
    unfold observed in *. simpl. by rewrite !List.filter_app, Hobserved.
  Qed.

  (** * Accesses *)

  Lemma agree_destination s t p kind v o w w' :
    agree s t → destination s p (Request kind v o w) = destination t p (Request kind v o w').
  Proof. intros [_ _ [_ Hmmu] _ _]. unfold destination. by rewrite Hmmu. Qed.

  Lemma agree_answer s t p q : agree s t → insider p = true → answer s p q = answer t p q.
  Proof.
    intros Hagree Hp. rewrite !answer_contents by apply Hagree. destruct q as [kind v o w].
    by rewrite (agree_destination s t _ _ _ _ w w), (agree_contents s t).
  Qed.

  (** Both accesses go to the same frame. An outsider's may store and find different words. *)
  Lemma agree_access s t p kind v o w w' :
    agree s t → (insider p = true → w = w') →
    agree (access s p (Request kind v o w)) (access t p (Request kind v o w')).
  Proof.
    intros Hagree Hword. pose proof Hagree as [Hs Ht [Hos Hmmu] Hobserved Hcontents].
    pose proof (agree_destination s t p kind v o w w' Hagree) as Hto. split.
    - by apply invariant_access.
    - by apply invariant_access.
    - split; by rewrite ?os_access, ?mmu_access, ?Hmmu.
    - (* The events differ at most in the answer, which is seen only if it is an insider's. *)
      unfold observed in *. rewrite !log_access, Hto, Hmmu. cbn [List.filter seen].
      rewrite !List.filter_app. cbn [List.filter seen]. rewrite Hobserved.
      destruct (insider p) eqn:Hp; [|done]. by rewrite Hword, (agree_answer s t).
    - (* Only an insider's own store changes its page. *)
      intros k o' Hk. rewrite !contents_access, Hto by done. simpl.
      destruct (decide _) as [(_ & _ & -> & _)|]; auto.
  Qed.

  (** An insider gets the same answers in both runs, so it asks the same again. *)
  Lemma agree_drive_insider s t p d :
    insider p = true → agree s t → agree (drive false s p d) (drive false t p d).
  Proof.
    intros Hp. revert s t. induction d as [|[] next IH]; intros s t Hagree; [done|].
    cbn [drive]. rewrite (agree_answer s t) by done. by apply IH, agree_access; [apply agree_note|].
  Qed.

  (** An outsider's two devices fault together, and otherwise do not let the answer matter. *)
  Lemma agree_drive_outsider s t p d d' :
    insider p = false → same_addresses d d' → agree s t →
    agree (drive false s p d) (drive false t p d').
  Proof.
    intros Hp Hsame. revert s t.
    induction Hsame as [|kind v o w w' next next' _ IHfault _ IHanswer]; intros s t Hagree; [done|].
    cbn [drive]. unfold answer. rewrite (agree_destination s t _ _ _ _ w w') by done.
    destruct (destination t _ _); [apply IHanswer|apply IHfault].
    all: apply agree_access; [by apply agree_note|congruence].
  Qed.

  Lemma agree_user_descend s t p h e v :
    insider p = true → agree s t →
    agree (user_descend s p h e v).1 (user_descend t p h e v).1 ∧
    (user_descend s p h e v).2 = (user_descend t p h e v).2.
  Proof.
    intros Hp. revert s t e. induction h as [|h IH]; intros s t [l|table] Hagree; try done.
    cbn [user_descend]. rewrite (agree_answer s t) by done. by apply IH, agree_access.
  Qed.

  Lemma agree_user_access s t p root q :
    insider p = true → agree s t → agree (user_access s p root q) (user_access t p root q).
  Proof.
    intros Hp Hagree. unfold user_access.
    destruct (agree_user_descend s t p 4 (Pointer root) (page_of q) Hp Hagree) as [? ->].
    destruct (checked _ _); [by apply agree_access|done].
  Qed.

  (** * System calls *)

  Lemma same_control_act s t a : same_control s t → same_control (act s a) (act t a).
  Proof.
    intros Hsame. unfold act. rewrite (proj1 Hsame).
    generalize (moves (mappings (os t)) a). intros ms.
    revert s t Hsame. induction ms as [|m ms IH]; intros s t [Hos Hmmu]; [done|].
    apply IH. unfold same_control. simpl. by rewrite Hos, Hmmu.
  Qed.

  (** Both kernels make the same moves, and an insider's page is filled only from an insider's. *)
  Lemma agree_actions s t c actions :
    (∀ p child, c = Fork p child → insider child = true → insider p = true) →
    Forall (fits c) actions → affordable (os s) actions →
    agree s t → agree (foldl act s actions) (foldl act t actions).
  Proof.
    intros Hfork Hfits. revert s t.
    induction Hfits as [|a actions Ha _ IH]; intros s t Hplan Hagree; [done|].
    destruct Hagree as [Hs Ht Hcontrol Hobserved Hcontents]. pose proof Hcontrol as [Hos _].
    destruct (affordable_act Hsound s a actions Hs Hplan) as [[Hs' Hleft _] Hrest].
    rewrite Hos in Hplan.
    destruct (affordable_act Hsound t a actions Ht Hplan) as [[Ht' Hright _] _].
    apply IH; [done|]. split; [done..|by apply same_control_act| |].
    - unfold observed. by rewrite !log_act.
    - intros k o Hk. rewrite Hleft, Hright. unfold origin. rewrite Hos.
      destruct a; try (by apply Hcontents); case_decide; simpl; try apply Hcontents; naive_solver.
  Qed.

  (** * Runs *)

  Lemma agree_operate s t op op' :
    preloads D = false → alike insider op op' → agree s t → agree (operate s op) (operate t op').
  Proof.
    intros Hpreload [p d d' Houtsider Haddresses|same Hdriver Hfork] Hagree.
    { (* Two devices of an outsider. *)
      simpl. rewrite Hpreload. by apply agree_drive_outsider. }
    pose proof Hagree as [Hs Ht [Hos Hmmu] Hobserved Hcontents].
    apply (invariant_operate Hsound _ same) in Hs, Ht.
    destruct same as [c|a|p d|p root q|slots|slots]; simpl in *.
    (* Advise, Evict and Prefetch touch no data, and log nothing. *)
    2,5,6: split; try done; split; simpl; by rewrite ?Hos, ?Hmmu.
    - (* A system call has the same plan in both. *)
      rewrite <-Hos. apply (agree_actions _ _ c).
      + intros p child ->. by apply Hfork.
      + apply fits_plan.
      + apply affordable_plan, Hsound.
      + by apply agree_note.
    - (* An insider's device. *)
      rewrite Hpreload. apply agree_drive_insider; auto.
    - (* An insider's own tables. *)
      apply agree_user_access; auto.
  Qed.

  (** At power-on no page is mapped, so the runs agree whatever memory holds. Each operation keeps
      them in agreement. *)
  Theorem observed_alike garbage garbage' ops ops' :
    preloads D = false → Forall2 (alike insider) ops ops' →
    observed insider (after D garbage ops) = observed insider (after D garbage' ops').
  Proof.
    intros Hpreload Halike. apply agree_observed. unfold after.
    assert (agree (power_on D garbage) (power_on D garbage')) as Hagree.
    { split; [by apply invariant_power_on..|done|done|].
      intros k o _. unfold contents. simpl. by rewrite lookup_empty. }
    revert Hagree. generalize (power_on D garbage), (power_on D garbage').
    induction Halike; intros s t Hagree; simpl; auto using agree_operate.
  Qed.
End noninterference.
