(** Between the axioms and the machine: the events of an execution in the order
    in which they take effect, newest first. A store takes effect when it becomes
    visible; an ofence never does. *)
From Perdure Require Export Events.

(** Counts from 1. An event that is not in the list has time 0. *)
Fixpoint time (done : list event) (e : event) : nat :=
  match done with
  | [] => 0
  | c :: older => if decide (e = c) then length done else time older e
  end.

Definition precedes (done : list event) : relation event := λ a b, 0 < time done a < time done b.

Lemma time_le done e : time done e ≤ length done.
Proof. induction done; simpl; [|case_decide]; lia. Qed.

Lemma time_pos done e : e ∈ done ↔ 0 < time done e.
Proof.
  induction done as [|c done IH]; simpl; [rewrite elem_of_nil; lia|].
  rewrite elem_of_cons, IH. case_decide; intuition lia.
Qed.

Lemma time_inj done a b : a ∈ done → time done a = time done b → a = b.
Proof.
  rewrite time_pos. induction done as [|c done IH]; simpl; [lia|].
  pose proof (time_le done a). pose proof (time_le done b).
  repeat case_decide; subst; auto with lia.
Qed.

#[global] Instance precedes_strict done : StrictOrder (precedes done).
Proof. split; unfold precedes; [intros ??|intros ?????]; lia. Qed.

Lemma precedes_elem done a b : precedes done a b → a ∈ done ∧ b ∈ done.
Proof. rewrite !time_pos. unfold precedes. lia. Qed.

Lemma precedes_cons done e a b :
  e ∉ done → precedes (e :: done) a b ↔ precedes done a b ∨ a ∈ done ∧ b = e.
Proof.
  rewrite !time_pos. pose proof (time_le done a). pose proof (time_le done b).
  unfold precedes. simpl. repeat case_decide; subst; intuition lia.
Qed.

(** [o] is the [r]-greatest of [X], or [None] if [X] is empty. *)
Definition greatest (r : relation event) (X : event → Prop) (o : option event) : Prop :=
  match o with
  | Some w => X w ∧ ∀ c, X c → c = w ∨ r c w
  | None => ∀ c, ¬ X c
  end.

Section schedule.
  Context {G : execution}.

  (** The stores that a load [e] can see, and which of two it finds the older. *)
  Definition sees (done : list event) e c := Writes (location e) c ∧ (c ∈ done ∨ po c e).
  Definition older (done : list event) a b := precedes done a b ∨ b ∉ done ∧ (a ∈ done ∨ po a b).

  Record may_follow (done : list event) (e : event) : Prop := {
    follows_run : Run e;
    follows_once : e ∉ done;
    follows_preserved c : preserved c e → c ∈ done;
    follows_source : Load e → greatest (older done) (sees done e) (source e);
    follows_value : Load e →
      value_read e = from_option value_written (initial start (location e)) (source e);
  }.

  Fixpoint schedule (done : list event) : Prop :=
    match done with [] => True | e :: rest => may_follow rest e ∧ schedule rest end.

  Definition respects_vmo (done : list event) := ∀ a b, vmo a b → b ∈ done → precedes done a b.

  Lemma schedule_app newer done :
    schedule (newer ++ done) →
    schedule done ∧ ∀ c,
      (c ∈ done → time done c = time (newer ++ done) c) ∧
      (c ∈ done ↔ 0 < time (newer ++ done) c ≤ length done).
  Proof.
    induction newer as [|e newer IH]; simpl.
    - split; [done|]. intros c. rewrite time_pos. pose proof (time_le done c). lia.
    - intros [[_ Hnew _ _ _] [? Htime]%IH]. split; [done|]. intros c.
      case_decide; [subst|done]. rewrite elem_of_app in Hnew. rewrite app_length. intuition lia.
  Qed.

  Lemma respects_vmo_app newer done :
    schedule (newer ++ done) → respects_vmo (newer ++ done) → respects_vmo done.
  Proof.
    intros [_ Htime]%schedule_app Hvmo a b Hab Hb.
    specialize (Hvmo a b Hab ltac:(set_solver)).
    destruct (Htime a) as [Ha Hina], (Htime b) as [Hb' Hinb]. unfold precedes in *.
    rewrite Ha, Hb'; [done..|]. apply Hina. apply Hinb in Hb. lia.
  Qed.

  Context (L : list event) (HL : schedule L).
  #[local] Set Default Proof Using "HL".

  Lemma schedule_at e :
    e ∈ L → ∃ done, may_follow done e ∧
      (∀ c, c ∈ done ↔ precedes L c e) ∧ ∀ a b, precedes done a b → precedes L a b.
  Proof.
    intros (newer & done & Heq)%elem_of_list_split. exists done. revert HL. rewrite Heq.
    intros Hall. destruct (schedule_app _ _ Hall) as [[? _] Hat].
    destruct (Hat e) as [He _]. simpl in He. rewrite decide_True in He by done.
    specialize (He ltac:(left)). clear Hat.
    replace (newer ++ e :: done) with ((newer ++ [e]) ++ done) in * by (by rewrite <-(assoc _)).
    apply schedule_app in Hall as [_ Htime].
    split_and!; [done|..]; unfold precedes.
    - intros c. destruct (Htime c) as [_ ->]. lia.
    - intros a b ?. destruct (Htime a) as [<- _], (Htime b) as [<- _]; rewrite ?time_pos; lia.
  Qed.

  Lemma schedule_run e : e ∈ L → Run e.
  Proof. by intros (? & [] & _)%schedule_at. Qed.

  Lemma preserved_precedes a b : preserved a b → b ∈ L → precedes L a b.
  Proof. intros ? (done & [] & <- & _)%schedule_at. auto. Qed.

  Lemma po_store_precedes a b : Access a → po a b → Store b → b ∈ L → precedes L a b.
  Proof. intros ???. apply preserved_precedes, preserved_iff. unfold overtakes, Run, Access in *. tauto. Qed.

  Lemma source_precedes w r :
    reads_from w r → r ∈ L → Writes (location r) w ∧ (precedes L w r ∨ po w r).
  Proof.
    intros [Hr Hw] (done & [_ _ _ Hsource _] & <- & _)%schedule_at.
    rewrite Hw in Hsource. by apply Hsource.
  Qed.

  (** Persist order never runs against visibility. *)
  Lemma ehb_precedes a b : ehb a b → Store b → b ∈ L → precedes L a b.
  Proof.
    intros (s & Hbase & Hpath).
    (* A load may read its own thread's buffer before [a] is visible, so the
       induction speaks of the stores from that load onward. *)
    cut (Access b ∧ ∀ c, b = c ∨ po b c → Store c → c ∈ L → precedes L a c); [naive_solver|].
    revert b Hpath. apply rtc_ind_r.
    - destruct Hbase as (? & [<- ?] & f & ? & ? & [<- _] & ? & ? & [-> ?]).
      split; [by right|]. intros c Hc. assert (po a s) by (by etrans).
      apply po_store_precedes; [by right|]. destruct Hc as [<-|]; [|etrans]; done.
    - intros w r _ [Hrf|(? & ? & -> & ?)] [? IH].
      + assert (Access r) by (left; apply Hrf). split; [done|]. intros c Hrc ??.
        assert (r = c ∨ precedes L r c) as Hle by (destruct Hrc; auto using po_store_precedes).
        destruct (source_precedes w r) as [[? _] [Hwr|Hwr]]; [done|..].
        * destruct Hle as [->|?%precedes_elem]; tauto.
        * trans w; [apply IH; auto; by apply precedes_elem in Hwr as []|].
          destruct Hle as [<-|]; [|etrans]; done.
        * apply IH; [right|done..]. destruct Hrc as [<-|]; [|etrans]; done.
      + split; [by right|]. intros c Hrc. apply IH. right. destruct Hrc as [<-|]; [|etrans]; done.
  Qed.
End schedule.
