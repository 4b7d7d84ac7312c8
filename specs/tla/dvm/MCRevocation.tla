---------------------------- MODULE MCRevocation ----------------------------
(* Revocation's protocols by name, and small machines to check them on. *)
EXTENDS Revocation, TLC

CONSTANTS Variant,
          Pages,   \* only pages 1..Pages are used, though in any frame
          Devices, \* processes 1..Devices have a device
          Engines  \* with so many engines each

Protocols ==
       \* Wait after each write to memory, so that no copy of the old value is still on its way.
       "safe" :> (IF Design = "AVC" THEN <<"wait", "invalidate", "wait", "retire">>
                  ELSE <<"wait", "clear", "wait", "invalidate", "wait", "retire">>)
    @@ "no invalidation" :> <<"wait", "retire">>
    @@ "retire first" :> <<"wait", "retire", "invalidate", "wait">>
    @@ "no last wait" :> <<"wait", "invalidate", "retire">>
    @@ "no first wait" :> <<"invalidate", "wait", "retire">>
    @@ "leaves only" :> <<"wait", "invalidate leaves", "wait", "retire">>
    @@ "clear at once" :> <<"clear", "wait", "invalidate", "wait", "retire">>
    @@ "invalidate at once" :> <<"wait", "clear", "invalidate", "wait", "retire">>

MCProtocol == Protocols[Variant]
MCEngine == (1..Devices) \X (1..Engines)
MCOwner(e) == e[1]

MCSpec == Init /\ [][NextOn(1..Pages)]_vars
=============================================================================
