---------------------------- MODULE TsoBepLitmus ----------------------------
(* Litmus programs on TsoBep. *)
EXTENDS TsoBep, Programs

Execute(t) ==
    LET op == Request(t).op
        x == Where(t)
    IN  CASE op = "store"  -> Store(t, x, Stored(t)) /\ Completes(t)
          [] op = "load"   -> Load(t, x) /\ Returns(t, Read(t, x))
          [] op = "rmw"    -> Rmw(t, x, Updated(t, Read(t, x))) /\ Returns(t, Read(t, x))
          [] op = "mfence" -> Mfence(t) /\ Completes(t)
          [] op = "ofence" -> Ofence(t) /\ Completes(t)
          [] op = "dfence" -> Dfence(t) /\ Completes(t)

AnyStep ==
    \/ \E t \in Running : ~HasEnded(t) /\ Execute(t)
    \/ Background /\ UNCHANGED threads
    \/ Observe(durable, Seen) /\ UNCHANGED memory \* Crash would keep only `durable`

IsQuiet == Pending = {} /\ \A t \in Thread : buffer[t] = <<>>

LitmusInit == ThreadsInit /\ StartsFrom(InitialImage)

\* Once the observer has run, when a store persists no longer matters, so it does so at once.
LitmusNext ==
    IF ~Alive \/ (IsOver /\ IsQuiet) THEN UNCHANGED <<threads, memory>>
    ELSE IF crashed /\ Pending # {}
    THEN Persist(CHOOSE x \in Loc : MayPersist(x)) /\ UNCHANGED threads
    ELSE AnyStep

Report == ReportOutcome(IsQuiet, Seen)
=============================================================================
