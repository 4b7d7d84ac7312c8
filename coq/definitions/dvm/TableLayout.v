(** One way to put tables in memory: each has a frame that is named after its process
    and the indexes that lead to it. The theorems hold for any other as well. *)
From Perdure Require Export PageTables Policy.

(** A path lists its indexes from the bottom up. *)
Definition subtree (top : space) (path : list N) : tree :=
  foldr (λ i t, match t with Table children => child children i | End _ => t end) (Table top) path.

Definition table_frame (p : process) (path : list N) : frame := N.pos (encode (p, path)).

Definition entry_for (top : space) (p : process) (path : list N) : entry :=
  match subtree top path with End l => Leaf l | Table _ => Pointer (table_frame p path) end.

Definition memory_of (tops : process → space) (a : slot) : entry :=
  match a.1 with
  | N.pos name =>
      from_option (λ '(p, path), entry_for (tops p) p (a.2 :: path)) (Leaf Absent) (decode name)
  | N0 => Leaf Absent
  end.

Definition root_of (p : process) : frame := table_frame p [].
