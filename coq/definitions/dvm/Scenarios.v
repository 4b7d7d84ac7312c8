(** Concrete designs and runs, for the examples and counterexamples. *)
From Perdure Require Export Buddy TableLayout Security.
#[local] Open Scope N_scope.

Definition design_of (P : policy) (bitmap preload : bool) : design :=
  Design P (λ _ tops, (memory_of tops, root_of)) bitmap preload.

(** DVM on a machine with four frames. *)
Definition small_dvm : bool → bool → design := design_of (buddy_policy 2).

Definition dirty : storage := λ _ _, 99.

(** Some edits to one address space, the newest first: what a walk then says of a
    page, and how many entries it reads. *)
Definition probe (edits : list edit) (v : page) : translation * nat :=
  let top := space_of edits in
  let memory := memory_of (λ _, top) in
  (walk memory (root_of 0) v, length (trail memory (root_of 0) v)).

Section runs.
  Context {D : design}.

  Definition load (p : process) (v : page) : operation D :=
    Drive p (Ask (Request Load v 0 0) (λ _, Stop)).
  Definition store (p : process) (v : page) (w : word) : operation D :=
    Drive p (Ask (Request Store v 0 w) (λ _, Stop)).
  Definition mmap (p : process) (count : N) : operation D := Call (Mmap p count ReadWrite 1000).

  (** Loads a word, and then uses it as an offset in another page. *)
  Definition chase (p : process) (v other : page) : operation D :=
    Drive p (Ask (Request Load v 0 0)
      (from_option (λ w, Ask (Request Load other w 0) (λ _, Stop)) Stop)).

  (** What the devices are told in a run, oldest first. *)
  Definition answers (ops : list (operation D)) : list (option word) :=
    reverse (omap (λ e, match e with Answered _ a => Some a | _ => None end)
      (log (after D dirty ops))).

  Definition life_cycle : list (operation D) := [
    mmap 0 2; store 0 0 42;            (* finds 0: frame 0 has been cleared *)
    mmap 1 1; load 1 0;                (* faults: process 1 can name frame 0, and no more *)
    Call (Fork 0 2); store 2 0 7;      (* faults: the frame is shared *)
    Call (PageIn (2, 0)); store 2 0 7; (* finds 42, in a copy *)
    load 0 0;                          (* finds 42 still *)
    Call (Exit 0); Call (Exit 2);
    mmap 1 2; load 1 0                 (* finds 0: frame 0 has changed hands *)
  ].

  (** Process 0 keeps a secret in frame 0, and process 1 goes after it. *)
  Definition meltdown (secret : word) : list (operation D) :=
    [mmap 0 1; store 0 0 secret; mmap 1 1; chase 1 0 1].

  (** Process 0 makes an address of its own secret. *)
  Definition careless (secret : word) : list (operation D) :=
    [mmap 0 1; store 0 0 secret; chase 0 0 0].
End runs.

#[global] Arguments answers : clear implicits.

Definition only_1 (p : process) : bool := p =? 1.
