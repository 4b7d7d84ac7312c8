(** MOD's commits and recovery (Haria 2019, Figure 4.9 and section 4.4), as programs
    for the machine. They follow refimpl/mod/commit.c and recover.c. *)
From Perdure Require Export HeapLayout Promise.

(** When the old version's blocks may be used again. *)
Inductive reclamation :=
  | AfterNextFence
  | AsPrinted. (* at once *)

(** All that the library keeps in DRAM. *)
Record handle := Handle {
  roots : list node_id;
  counts : node_id → Z;
  free : list node_id;
  retired : list node_id;
}.

Inductive command (operation : Type) := Update (op : operation) | Sync | Look.
Arguments Update {_}. Arguments Sync {_}. Arguments Look {_}.

(** The free and the retired blocks are exactly the garbage. After a recovery or a sync,
    all of it is free. *)
Definition no_leak (L : layout) {op} (commands : list (command op)) (st : handle) (mem : contents)
    : Prop :=
  (∀ a, a ∈ retired st ++ free st ↔ is_garbage L mem a) ∧
  (default Sync (last commands) = Sync → retired st = []).

(** * The redo log: a node with the slots to change, and their new roots *)

Notation entry := (nat * Z)%type (only parsing).

Definition log_node (entries : list entry) : node := Node (Z.of_nat <$> entries.*1) entries.*2.
Definition entries_of (log : node) : list entry := zip (Z.to_nat <$> payload log) (links log).

Fixpoint with_entries (entries : list entry) (roots : list node_id) : list node_id :=
  match entries with
  | [] => roots
  | (slot, root) :: entries => with_entries entries (<[slot := root]> roots)
  end.

Definition changes (committed working : list node_id) : list entry :=
  filter (λ e, committed !! e.1 ≠ Some e.2) (imap pair working).

(** CommitSiblings is a [Single] whose new root is a new parent: see [siblings] in Datatypes.v. *)
Inductive plan :=
  | Unchanged
  | Single (slot : nat) (root : node_id)
  | Unrelated (log : node_id) (entries : list entry).

Section protocol.
  Context (L : layout) (App : application) (policy : reclamation).
  Notation program := (program (report (operation App))).

  (** * Building the shadow *)

  (** [pick] stands for any allocator. It may take any free block, or find none. *)
  Fixpoint run_shadow {A} (s : shadow A) (free : list node_id)
      : program (option (A * list node_id)) :=
    match s with
    | Done result => Return (Some (result, free))
    | GiveUp => Return None
    | Fetch a k => n ← load_node L a; run_shadow (k n) free
    | New n k =>
        i ← pick;
        match free !! i, decide (length (words_of n) ≤ block_size L) with
        | Some a, left _ =>
            write_words (start_of L a) (words_of n) ;;
            run_shadow (k a) (without a free)
        | _, _ => Return None
        end
    end.

  Definition prepare (op : operation App) (committed : list node_id)
      : shadow (list node_id * plan) :=
    working ← build App op committed;
    match changes committed working with
    | [] => Done (working, Unchanged)
    | [(slot, root)] => Done (working, Single slot root)
    | entries => New (log_node entries) (λ log, Done (working, Unrelated log entries))
    end.

  (** * Committing it *)

  (** After this fence the last commit is durable, so no image reaches what it retired. *)
  Definition settle (st : handle) : program handle :=
    barrier Dfence ;; (* settles *)
    Return (Handle (roots st) (counts st) (retired st ++ free st) []).

  Fixpoint write_roots (entries : list entry) : program unit :=
    match entries with
    | [] => Return ()
    | (slot, root) :: entries => write (root_word slot) root ;; write_roots entries
    end.

  Definition apply_log (entries : list entry) : program unit :=
    write_roots entries ;;
    barrier Dfence ;; (* the roots, before the log goes *)
    write log_word null.

  Definition publish (p : plan) : program unit :=
    match p with
    | Unchanged => Return ()
    | Single slot root => write (root_word slot) root
    | Unrelated log entries =>
        write log_word log ;;
        barrier Dfence ;; (* the log, before any root *)
        apply_log entries
    end.

  Definition reclaim (st : handle) (working : list node_id) : program handle :=
    counts ← recount L (counts st) (roots st) working;
    let old := filter (λ a, a ∉ free st) (uncounted L counts) in
    Return match policy with
           | AfterNextFence => Handle working counts (free st) old
           | AsPrinted => Handle working counts (old ++ free st) []
           end.

  Definition commit (st : handle) (working : list node_id) (p : plan) : program handle :=
    st ← settle st; publish p ;; reclaim st working.

  (** * Recovery *)

  Definition load_log (log : node_id) : program (list entry) :=
    if decide (log = null) then Return [] else n ← load_node L log; Return (entries_of n).

  Definition finish_log (log : node_id) (entries : list entry) : program unit :=
    if decide (log = null) then Return () else
    apply_log entries ;;
    barrier Dfence. (* the log's block is free from here on *)

  Definition recover : program handle :=
    log ← load log_word;
    stored ← load_words (root_word 0) (slots L);
    entries ← load_log log;
    let roots := with_entries entries stored in
    counts ← recount L (λ _, 0%Z) [] roots;
    finish_log log entries ;;
    Return (Handle roots counts (uncounted L counts) []).

  (** * A client, which reports all that it does and sees *)

  Definition update (op : operation App) (st : handle) : program handle :=
    built ← run_shadow (prepare op (roots st)) (free st);
    match built with
    | None => tell Refused ;; Return st
    | Some (working, p, still_free) =>
        tell (Committing op) ;;
        st ← commit (Handle (roots st) (counts st) still_free (retired st)) working p;
        tell Committed ;; Return st
    end.

  Definition perform (c : command (operation App)) (st : handle) : program handle :=
    match c with
    | Update op => update op st
    | Sync => st ← settle st; tell Synced ;; Return st
    | Look => found ← load_trees L (roots st); tell (Saw found) ;; Return st
    end.

  Fixpoint perform_all (commands : list (command (operation App))) (st : handle) : program handle :=
    match commands with
    | [] => Return st
    | c :: later => st ← perform c st; perform_all later st
    end.

  (** What runs at each boot. *)
  Definition client (commands : list (command (operation App))) : program handle :=
    st ← recover;
    found ← load_trees L (roots st);
    tell (Recovered found) ;;
    perform_all commands st.

  (** From a new heap, whatever the client does at each boot and whenever the crashes
      fall, its reports are those of atomic updates. *)
  Definition failure_atomic (first : state App) : Prop :=
    ∀ base w, formatted L base → arises client base w → keeps_promise App first (told w).
End protocol.
