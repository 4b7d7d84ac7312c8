(** MOD is failure-atomic and leaks nothing. Adequacy turns the proof of the client into a fact
    about every run: the crash invariant gives the first, and the postcondition the second. *)
From Perdure Require Import Adequacy Client.
From Perdure Require Export Protocol.

Section atomicity.
  Context (L : layout) (App : application) (first : state App).
  Context (HApp : functional App) (Hfirst : shape App first = replicate (slots L) Null).
  Notation client := (client L App AfterNextFence).

  Lemma client_provable : provable client (recoverable L App first) (no_leak L).
  Proof using HApp.
    split.
    - (* The invariant depends only on what each word holds. *)
      intros reports img img' Heq (recent & h & header & s & Hinvariant).
      destruct Hinvariant as (Haccepts & Hrecent & Hfits & Hlaid_out & Hheader & Hmeans).
      exists recent, h, header, s. split_and!; [done..| | |done].
      + intros a n Hwords%Hlaid_out. by eapply array_in_ext.
      + by eapply array_in_ext.
    - exists (heap_size L). intros. by apply client_spec.
  Qed.

  (** A new heap stands for the first state: it has no nodes, and its header is all null. *)
  Lemma formatted_recoverable base : formatted L base → recoverable L App first [] base.
  Proof using Hfirst.
    intros Hbase.
    assert (∀ count x, x + count ≤ S (slots L) → array_in base x (replicate count null)) as Hnulls.
    { induction count as [|count IH]; intros x Hx; [done|]. split; [apply Hbase|apply IH]; lia. }
    exists [first], ∅, (replicate (S (slots L)) null), first. split_and!; [done|left|done..| |].
    - by apply Hnulls.
    - rewrite Hfirst. apply means_without_log; [|apply denote_nulls].
      elim: (slots L) => [|n /= ->]; done.
  Qed.

  (** The crash invariant holds at every instant, and says that the judge accepts the reports. *)
  Theorem mod_failure_atomic : failure_atomic L App AfterNextFence first.
  Proof using HApp Hfirst.
    intros base w Hbase%formatted_recoverable Hw.
    destruct (adequacy _ _ _ client_provable base w Hbase Hw) as [Hrecoverable _].
    destruct Hrecoverable as (recent & _ & _ & _ & Haccepts & _). by exists recent.
  Qed.

  Theorem mod_collects base w st :
    formatted L base → arises client base w → still_to_run w = Return st →
    no_leak L (current_job w) st (in_view w).
  Proof using HApp Hfirst.
    intros Hbase%formatted_recoverable Hw. by apply (adequacy _ _ _ client_provable base w).
  Qed.
End atomicity.
