(** Figure 3.4, from the axioms: the pointer never survives without the data. *)
From Perdure Require Export Events Figure34.
Import Figure34.

Lemma relay_lookup flag spins x i a :
  relay flag spins x !! i = Some a →
  a = Read flag 0 ∨ a = Read flag 1 ∨ i = S spins ∧ a = Write x 1.
Proof.
  intros [[-> _]%lookup_replicate|[Hi Ha]]%lookup_app_Some; [auto|].
  rewrite length_of_replicate in *.
  destruct (i - spins) as [|[|]] eqn:?; simplify_eq/=; auto with lia.
Qed.

Lemma relay_end flag spins x k : relay flag spins x !! (k + spins) = [Read flag 1; Write x 1] !! k.
Proof. unfold relay. rewrite lookup_app_r; rewrite length_of_replicate; [f_equal|]; lia. Qed.

(** The data's store epoch-happens-before the pointer's, and survivors are closed under that. *)
Theorem figure_3_4 B spins1 spins2 o :
  (∀ x, initial B x = 0%Z) → volatile B data = false →
  axioms_allow B (actions spins1 spins2) o →
  left_by_crash o ptr = 1%Z → left_by_crash o data = 1%Z.
Proof.
  intros Hzero Hdata (src & rnk & [Hwf _ _] & past & survivors & Hcrash & Ho) Hptr.
  set (G := Execution _ _ _ _) in *.
  (* Each location has one store. *)
  set (writer x := [(0, 0); (0, 2); (1, S spins1); (2, S spins2)] !!! x : event).
  assert (∀ e, Store e → e = writer (location e)) as Hwriter.
  { intros [t i]. unfold Store, location. destruct (label (t, i)) as [a|] eqn:Ha; [|done].
    unfold label in Ha. destruct t as [|[|[|t]]]; simpl in Ha;
      [destruct i as [|[|[|]]]|apply relay_lookup in Ha as [|[|[]]]..|]; by simplify_eq/=. }
  (* So a load that finds 1 reads from it. *)
  assert (∀ r x, label r = Some (Read x 1) → reads_from (writer x) r) as Hrf.
  { intros r x Hr. assert (Load r) by (unfold Load; by rewrite Hr).
    assert (location r = x ∧ value_read r = 1%Z) as [<- Hone]
      by (unfold location, value_read; by rewrite Hr).
    destruct (source r) as [w|] eqn:?.
    - destruct (reads_a_store Hwf w r) as (? & <- & _); [done|]. by rewrite <-Hwriter.
    - by rewrite (reads_initial Hwf), Hzero in Hone. }
  assert (∀ e x v, label e = Some (Write x v) → Store e) as Hstore
    by (by unfold Store; intros ??? ->).
  (* The ofence orders the data before the first flag, and each relay passes that on. *)
  assert (ehb (writer data) (writer ptr)) as Hehb.
  { apply (ehb_through _ (writer flag2) (2, spins2));
      [|apply Hrf, (relay_end flag2 spins2 ptr 0)|split; simpl; lia|].
    2: { eapply Hstore, (relay_end flag2 spins2 ptr 1). }
    apply (ehb_through _ (writer flag1) (1, spins1));
      [|apply Hrf, (relay_end flag1 spins1 flag2 0)|split; simpl; lia|].
    2: { eapply Hstore, (relay_end flag1 spins1 flag2 1). }
    apply (ehb_fence _ (0, 1)); [done|split; simpl; lia|by left|split; simpl; lia|done]. }
  (* The pointer's store has survived, and so the data's has. *)
  assert (writer data ∈ survivors) as Hsurvives.
  { destruct (Ho ptr) as [[(s & (Hs & ? & Hloc) & _)|[Heq _]] _]; [|by rewrite Hptr, Hzero in Heq].
    apply (persist_order _ _ Hcrash _ s); [|done].
    apply pmo_once; [done|right|by apply (were_visible _ _ Hcrash)]. by rewrite (Hwriter s), Hloc. }
  destruct (Ho data) as [[(s & (_ & ? & Hloc) & -> & _)|[_ Hnone]] _].
  - by rewrite (Hwriter s), Hloc.
  - by destruct (Hnone (writer data)).
Qed.
