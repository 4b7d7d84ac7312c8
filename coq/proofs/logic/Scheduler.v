(** Concrete runs, found by computation. Each move takes only steps that the machine allows. *)
From Perdure Require Export Language.

Inductive move (job : Type) :=
  | UntilTold (count : nat)       (* run until that many notes have been told *)
  | Steps (count : nat)
  | Persists (words : list loc)   (* every store to these, if it can *)
  | CrashInto (j : job).
Arguments UntilTold {_}. Arguments Steps {_}. Arguments Persists {_}. Arguments CrashInto {_}.

Section scheduler.
  Context {note job A : Type} (main : job → program note A).
  Notation world := (world note job A).

  Definition try_step (l : step) (rest : program note A) (w : world) : world :=
    let B := booted (at_boot w) in
    if decide (enabled B (machine w) l)
    then World (at_boot w) (next B (machine w) l) (current_job w) rest (told w) else w.

  Definition drain_oldest (w : world) : world :=
    from_option (λ s, try_step (Drain the_thread s) (still_to_run w) w) w
      (last (buffer (core_of (machine w) the_thread))).

  Definition persist_oldest (x : loc) (w : world) : world :=
    from_option (λ s, try_step (Persist s) (still_to_run w) w) w (last (pending (machine w) x)).

  Fixpoint persist_all (words : list loc) (w : world) : world :=
    match words with
    | [] => w
    | x :: words =>
        persist_all words (Nat.iter (length (pending (machine w) x)) (persist_oldest x) w)
    end.

  (** Stores drain at once, and persist only when a fence waits for them. [pick] gives 0. *)
  Definition tick (w : world) : world :=
    match still_to_run w with
    | Return _ => w
    | Load x k => try_step (Act the_thread (Read x (in_view w x))) (k (in_view w x)) w
    | Store x v k => drain_oldest (try_step (Act the_thread (Write x v)) k w)
    | Barrier f k =>
        if decide (enabled (booted (at_boot w)) (machine w) (Act the_thread (Fence f)))
        then try_step (Act the_thread (Fence f)) k w
        else persist_all (map_to_list (histories (machine w))).*1 w
    | Pick k => World (at_boot w) (machine w) (current_job w) (k 0) (told w)
    | Tell n k => World (at_boot w) (machine w) (current_job w) k (told w ++ [n])
    end.

  Definition patience : nat := 2000.

  Definition make (m : move job) (w : world) : world :=
    match m with
    | UntilTold count =>
        Nat.iter patience (λ w, if decide (length (told w) < count) then tick w else w) w
    | Steps count => Nat.iter count tick w
    | Persists words => persist_all words w
    | CrashInto j => power_on main (if_crashed w) j (told w)
    end.

  Definition make_all (moves : list (move job)) (w : world) : world := foldl (flip make) w moves.
  Definition play (base : contents) (j : job) (moves : list (move job)) : world :=
    make_all moves (power_on main base j []).

  Notation leads_to := (rtc (evolves main)).

  Lemma iter_legal count f w : (∀ w, leads_to w (f w)) → leads_to w (Nat.iter count f w).
  Proof. intros Hf. induction count; [done|]. etrans; [done|apply Hf]. Qed.

  Lemma try_hardware_legal l w : of_hardware l → leads_to w (try_step l (still_to_run w) w).
  Proof.
    intros Hl. unfold try_step. case_decide as Henabled; [|done].
    destruct w. by apply rtc_once, by_proceeding, by_hardware.
  Qed.

  Lemma try_act_legal a rest w :
    acts (still_to_run w) a rest → leads_to w (try_step (Act the_thread a) rest w).
  Proof.
    intros Hacts. unfold try_step. case_decide as Henabled; [|done].
    destruct w. by apply rtc_once, by_proceeding, by_acting.
  Qed.

  Lemma persist_all_legal words w : leads_to w (persist_all words w).
  Proof.
    revert w. induction words as [|x words IH]; intros w; [done|].
    etrans; [|apply IH]. apply iter_legal. intros w'. unfold persist_oldest.
    destruct (last _); [by apply try_hardware_legal|done].
  Qed.

  Lemma tick_legal w : leads_to w (tick w).
  Proof.
    unfold tick. destruct (still_to_run w) eqn:Hnext.
    - done.
    - apply try_act_legal. rewrite Hnext. constructor.
    - etrans; [apply try_act_legal; rewrite Hnext; constructor|].
      unfold drain_oldest. destruct (last _); [by apply try_hardware_legal|done].
    - case_decide; [|apply persist_all_legal]. apply try_act_legal. rewrite Hnext. constructor.
    - destruct w. simplify_eq/=. apply rtc_once, by_proceeding, by_picking.
    - destruct w. simplify_eq/=. apply rtc_once, by_proceeding, by_telling.
  Qed.

  Lemma make_legal m w : leads_to w (make m w).
  Proof.
    destruct m as [count|count|words|j]; unfold make.
    - apply iter_legal. intros w'. case_decide; [apply tick_legal|done].
    - apply iter_legal, tick_legal.
    - apply persist_all_legal.
    - apply rtc_once, by_crashing.
  Qed.

  Lemma make_all_legal moves w : leads_to w (make_all moves w).
  Proof.
    revert w. induction moves as [|m moves IH]; intros w; [done|].
    etrans; [apply (make_legal m)|apply IH].
  Qed.

  Lemma play_arises base j moves : arises main base (play base j moves).
  Proof. exists j. apply make_all_legal. Qed.

  Lemma play_tells base j moves notes : told (play base j moves) = notes → can_tell main base notes.
  Proof. eexists. split; [apply play_arises|eassumption]. Qed.
End scheduler.

(** Proves [can_tell] by starting on job [j] and making the [moves]. *)
Tactic Notation "by_playing" uconstr(j) uconstr(moves) :=
  refine (play_tells _ _ j moves _ _); vm_compute; reflexivity.
