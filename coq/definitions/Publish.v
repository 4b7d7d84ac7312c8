(** Publishing data by a flag, for the examples that go with the headline theorems. *)
From Perdure Require Export Litmus.

(** Every location is persistent, and starts as 0. *)
Definition zeroed : boot := Boot (λ _, false) (λ _, 0%Z).

Module Publish.
  Definition data := 0.
  Definition flag := 1.

  Definition actions (f : fence) : list action := [Write data 1; Fence f; Write flag 1].

  (** The same as a litmus test. An outcome is [[data; flag]] after the crash. *)
  Definition test (f : fence) : program :=
    let one := Expression Copy 64 (Constant 1) (Constant 0) in {|
      codes := [[IStore (Constant 8) one; IFence f; IStore (Constant 16) one]];
      observer := [IObserve LeftByCrash 0 (Constant 8); IObserve LeftByCrash 1 (Constant 16)];
      cells := [Cell 8 0 false; Cell 16 0 false];
      initial_registers := [0%Z; 0%Z];
      probes := [RegisterOf 1 0; RegisterOf 1 1];
      unroll := 0;
    |}.
End Publish.
