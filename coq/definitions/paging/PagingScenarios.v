(** Concrete runs under the three policies, each on four frames. *)
From Perdure Require Export Policies Scenarios.
#[local] Open Scope N_scope.

Definition small_user : design := design_of (user_policy 2) false false.
Definition small_trays : design := design_of (tray_policy 1 2) false false.
Definition small_path : design := design_of (path_policy 2) false false.

(** Some advice makes the policy take a frame from process 0, and more lets the page return. *)
Definition swapping (D : design) (squeeze relent : advice (placement D)) : list (operation D) := [
  mmap 0 1; store 0 0 42;                       (* finds 0 *)
  Advise squeeze; Call Reclaim; load 0 0;       (* faults: the page is swapped out *)
  mmap 1 1; load 1 0;                           (* finds 0: frame 0 has changed hands *)
  Advise relent; Call (PageIn (0, 0)); load 0 0 (* finds 42, in another frame *)
].

(** A Permission Entry that lets all it covers be read and written. *)
Definition all_mine : word := 0x80000000AAAAAAAA.

(** Process 1 is granted frames 2 and 3. It makes the first its top table, and there
    claims all of memory. *)
Definition hostile (v : page) : list (operation small_user) :=
  [mmap 0 1; store 0 0 42; mmap 1 2; store 1 2 all_mine; UserAccess 1 2 (Request Load v 0 0)].
