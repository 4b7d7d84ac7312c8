(** MOD's theorems, by adequacy. *)
From Perdure Require Import Adequacy Client.
From Perdure Require Export Protocol.

Section atomicity.
  Context (L : layout) (App : application) (first : state App).
  Context (HApp : functional App) (Hfirst : shape App first = replicate (slots L) Null).
  Notation client := (client L App AfterNextFence).

  Lemma client_provable : provable client (recoverable L App first) (no_leak L).
  Proof using HApp.
    split; [|exists (heap_size L); intros; by apply client_spec].
    intros reports img img' ? (recent & h & header & s & ? & ? & ? & Hh & ? & ?). exists recent, h, header, s.
    split_and!; [done..|intros a n ?%Hh| |done]; by eapply array_in_ext.
  Qed.

  Lemma formatted_recoverable base : formatted L base → recoverable L App first [] base.
  Proof using Hfirst.
    intros Hbase. exists [first], ∅, (replicate (S (slots L)) null), first. split_and!; [done|left|done..| |].
    - assert (∀ count x, x + count ≤ S (slots L) → array_in base x (replicate count null)) as Hnulls;
        [|by apply Hnulls].
      induction count as [|count IH]; intros x ?; [done|]. split; [apply Hbase|apply IH]; lia.
    - rewrite Hfirst. apply means_without_log; [|apply denote_nulls]. elim: (slots L) => [|n /= ->]; done.
  Qed.

  Theorem mod_failure_atomic : failure_atomic L App AfterNextFence first.
  Proof using HApp Hfirst.
    intros base w Hbase%formatted_recoverable Hw.
    destruct (adequacy _ _ _ client_provable base w Hbase Hw) as [(recent & _ & _ & _ & ? & _) _]. by exists recent.
  Qed.

  Theorem mod_collects base w st :
    formatted L base → arises client base w → still_to_run w = Return st → no_leak L (current_job w) st (in_view w).
  Proof using HApp Hfirst. intros Hbase%formatted_recoverable Hw. by apply (adequacy _ _ _ client_provable base w). Qed.
End atomicity.
