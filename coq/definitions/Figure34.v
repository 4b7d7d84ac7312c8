(** Figure 3.4 of Haria 2019: data is published through two flags and three threads. *)
From Perdure Require Export Memory.

Module Figure34.
  Definition data := 0.
  Definition flag1 := 1.
  Definition flag2 := 2.
  Definition ptr := 3.

  (** A thread reads [flag] as 0, [spins] times, and then as 1. *)
  Definition relay (flag : loc) (spins : nat) (x : loc) : list action :=
    replicate spins (Read flag 0) ++ [Read flag 1; Write x 1].

  Definition actions (spins1 spins2 : nat) : list (list action) :=
    [ [Write data 1; Fence Ofence; Write flag1 1];
      relay flag1 spins1 flag2;
      relay flag2 spins2 ptr ].
End Figure34.
