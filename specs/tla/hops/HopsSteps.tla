------------------------------ MODULE HopsSteps -----------------------------
(***************************************************************************)
(* Hops with its steps as values: <<"store", t, x, v>> stands for          *)
(* Store(t, x, v). A step counts a persist buffer's entries from 0.        *)
(***************************************************************************)
EXTENDS Hops

Take(s) ==
    CASE s[1] = "store"   -> Store(s[2], s[3], s[4])
      [] s[1] = "load"    -> Load(s[2], s[3])
      [] s[1] = "rmw"     -> Rmw(s[2], s[3], s[4])
      [] s[1] = "mfence"  -> Mfence(s[2])
      [] s[1] = "ofence"  -> Ofence(s[2])
      [] s[1] = "dfence"  -> Dfence(s[2])
      [] s[1] = "drain"   -> Drain(s[2])
      [] s[1] = "send"    -> Send(s[2], s[3] + 1)
      [] s[1] = "write"   -> Write(s[2], s[3] + 1)
      [] s[1] = "ack"     -> Ack(s[2], s[3] + 1)
      [] s[1] = "report"  -> Report(s[2])
      [] s[1] = "retire"  -> Retire(s[2])
      [] s[1] = "evict"   -> Evict(s[2], s[3])
      [] s[1] = "discard" -> Discard(s[2])
      [] s[1] = "switch"  -> Switch(s[2], s[3])
      [] s[1] = "crash"   -> Crash

\* The step of this name for each entry at this stage.
EntrySteps(name, stage) ==
    UNION {{<<name, c, i - 1>> : i \in {i \in DOMAIN persistBuffer[c] : IsAt(c, i, stage)}}
           : c \in Core}

\* Every step that might be enabled, in which any store writes v.
Steps(v) ==
    ({"store", "rmw"} \X Thread \X Loc \X {v}) \cup ({"load"} \X Thread \X Loc)
    \cup ({"mfence", "ofence", "dfence"} \X Thread) \cup ({"switch"} \X Thread \X Thread)
    \cup EntrySteps("send", "waiting") \cup EntrySteps("write", "sent")
    \cup EntrySteps("ack", "written") \cup ({"drain", "report"} \X Core)
    \cup ({"retire"} \X Controller) \cup ({"evict"} \X Core \X Line) \cup ({"discard"} \X Line)
    \cup {<<"crash">>}

=============================================================================
