--------------------------- MODULE HopsControllers --------------------------
(***************************************************************************)
(* The memory controllers and the device behind them. A write is durable   *)
(* once its controller accepts it, into the device or into a write queue   *)
(* that survives a crash.                                                  *)
(***************************************************************************)
EXTENDS HopsParameters

VARIABLES queue, \* queue[m]: the writes in controller m's write queue, oldest first
          device \* device[x]: the value in the device; if volatile, the initial value

controllers == <<queue, device>>

ControllersTypeOK ==
    /\ queue \in [Controller -> Seq([loc : Loc, value : Value])]
    /\ device \in [Loc -> Value]

\* What the controller answers a read with, and what a crash would leave.
Stored(x) ==
    LET queued == SelectSeq(queue[ControllerOf(x)], LAMBDA write : write.loc = x)
    IN  IF queued = <<>> THEN device[x] ELSE queued[Len(queued)].value

Image == IF WriteQueue THEN [x \in Loc |-> Stored(x)] ELSE device

Accept(x, v) ==
    IF WriteQueue
    THEN /\ queue' = [queue EXCEPT ![ControllerOf(x)] = Append(@, [loc |-> x, value |-> v])]
         /\ UNCHANGED device
    ELSE /\ device' = [device EXCEPT ![x] = v]
         /\ UNCHANGED queue

RetireOldest(m) ==
    /\ queue[m] # <<>>
    /\ device' = [device EXCEPT ![Head(queue[m]).loc] = Head(queue[m]).value]
    /\ queue' = [queue EXCEPT ![m] = Tail(@)]

=============================================================================
