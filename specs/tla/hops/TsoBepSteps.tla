----------------------------- MODULE TsoBepSteps ----------------------------
(* TsoBep with its steps as values: <<"store", t, x, v>> stands for Store(t, x, v). *)
EXTENDS TsoBep

Take(s) ==
    CASE s[1] = "store"   -> Store(s[2], s[3], s[4])
      [] s[1] = "load"    -> Load(s[2], s[3])
      [] s[1] = "rmw"     -> Rmw(s[2], s[3], s[4])
      [] s[1] = "mfence"  -> Mfence(s[2])
      [] s[1] = "ofence"  -> Ofence(s[2])
      [] s[1] = "dfence"  -> Dfence(s[2])
      [] s[1] = "drain"   -> Drain(s[2])
      [] s[1] = "persist" -> Persist(s[2])
      [] s[1] = "crash"   -> Crash

\* Every step, enabled or not, in which any store writes v.
Steps(v) ==
    ({"store", "rmw"} \X Thread \X Loc \X {v}) \cup ({"load"} \X Thread \X Loc)
    \cup ({"mfence", "ofence", "dfence", "drain"} \X Thread)
    \cup ({"persist"} \X Loc) \cup {<<"crash">>}

=============================================================================
