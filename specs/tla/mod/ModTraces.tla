----------------------------- MODULE ModTraces -----------------------------
(* Mod's behaviours in the form that `perdure mod replay` runs through the C library. *)
EXTENDS MCMod

CONSTANT MaxFuse

VARIABLES step,     \* the last one taken
          survivor, \* what recovery must yield if the machine crashes now
          fuse      \* steps until it does; otherwise random runs would crash too soon

Named(action, name, argument) == action /\ step' = [name |-> name, argument |-> argument]

Lives ==
    \/ \E t \in Thread : \/ Named(Recover(t), "recover", t)
                         \/ Named(Sync(t), "sync", t)
                         \/ Named(Drain(t), "drain", t)
                         \/ \E change \in Change : Named(Update(t, change), "update", change)
    \/ Named(StoreStep, "store", Head(todo))
    \/ Named(FenceStep, "fence", writer)
    \/ Named(FreeStep \/ Return, "other", writer)
    \/ \E x \in Loc : Named(Persist(x), "persist", x)

Dies == Named(Crash, "crash", NoThread) \/ Named(Kill, "kill", NoThread)

TraceInit ==
    /\ MCInit /\ step = [name |-> "start", argument |-> NoThread]
    /\ survivor = Contents(durable) /\ fuse \in 1..MaxFuse

TraceNext ==
    /\ IF fuse > 0 THEN Lives /\ fuse' = fuse - 1 ELSE Dies /\ fuse' \in 1..MaxFuse
    /\ survivor' = Contents(durable')
    /\ UNCHANGED crashes
=============================================================================
