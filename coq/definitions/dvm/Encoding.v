(** Entries as 64-bit words. The thesis fixes the permission codes and the 16
    fields of a Permission Entry, but not where they lie. This is the layout of
    refimpl/include/perdure/vm/table.h. *)
From Perdure Require Export PageTables.
#[local] Open Scope N_scope.

Notation word := N (only parsing).

Definition bits (w : word) (lowest count : N) : N := N.land (N.shiftr w lowest) (N.ones count).

Definition permission_at (w : word) (lowest : N) : permission :=
  match bits w lowest 2 with 0 => NoAccess | 1 => ReadOnly | 2 => ReadWrite | _ => ReadExecute end.

Definition entry_of_word (w : word) : entry :=
  if N.testbit w 63 then Leaf (Permissions ((λ k, permission_at w (2 * k)) <$> range 0 16))
  else if N.testbit w 7 then Leaf (Frames (bits w 12 40) (permission_at w 1))
  else if N.testbit w 0 then Pointer (bits w 12 40)
  else Leaf Absent.
