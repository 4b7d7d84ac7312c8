-------------------------------- MODULE Hops --------------------------------
(***************************************************************************)
(* The HOPS design (Haria 2019, section 3.4), as a memory system that any  *)
(* program can be run on. This module has the cores, and joins the parts.  *)
(*                                                                         *)
(*   Store            Drain  +--> caches            (HopsCaches)           *)
(*  -------> write  ---------+      | tuples        (HopsTimestamps)       *)
(*           buffer          |      v                                      *)
(*                           +--> persist buffer    (HopsBuffers)          *)
(*                                  | Send, Write, Ack                     *)
(*                                  v                                      *)
(*                                controllers       (HopsControllers)      *)
(***************************************************************************)
EXTENDS HopsCaches

VARIABLES coreOf,     \* coreOf[t]: the core that runs thread t
          writeBuffer \* writeBuffer[c]: c's stores that no other core can see, oldest first

cores == <<coreOf, writeBuffer>>
hardware == <<cores, timestamps, buffers, caches, controllers>>

TypeOK ==
    /\ coreOf \in [Thread -> Core]
    /\ writeBuffer \in [Core -> Seq([loc : Loc, value : Value, endsEpoch : BOOLEAN])]
    /\ TimestampsTypeOK /\ BuffersTypeOK /\ CachesTypeOK /\ ControllersTypeOK

LOCAL Forwardable(c, x) == SelectSeq(writeBuffer[c], LAMBDA store : store.loc = x)

\* What a load or a read-modify-write returns, if it can be taken.
Read(t, x) ==
    LET own == Forwardable(coreOf[t], x)
    IN  IF own = <<>> THEN Fetched(LineOf(x))[x] ELSE own[Len(own)].value

IsFlushed(c) == writeBuffer[c] = <<>> /\ persistBuffer[c] = <<>>

StartsFrom(image) ==
    /\ coreOf = [t \in Thread |-> t]
    /\ writeBuffer = [c \in Core |-> <<>>] /\ persistBuffer = [c \in Core |-> <<>>]
    /\ localTS = [c \in Core |-> 0] /\ globalTS = [c \in Core |-> 0]
    /\ ackedTS = [c \in Core |-> 0] /\ held = [c \in Core |-> {}]
    /\ directory = [l \in Line |-> Uncached] /\ data = image
    /\ queue = [m \in Controller |-> <<>>] /\ device = image

Init == \E image \in [Loc -> Value] : StartsFrom(image)

-----------------------------------------------------------------------------
(* The steps of a thread. *)

\* Table 3.3, "L1 write": the store takes its line, a timestamp and the tuples held.
LOCAL BecomesVisible(c, x, v, endsEpoch) ==
    LET sources == WriteSources(c, LineOf(x))
        now == LocalTSAfter(c, sources)
        tuples == HeldAfter(c, sources)
    IN  /\ WriteWord(c, x, v)
        /\ IF x \in Volatile THEN UNCHANGED buffers ELSE Enqueue(c, x, v, now[c], tuples)
        /\ held' = [held EXCEPT ![c] = IF x \in Volatile \/ TuplesStay THEN tuples ELSE {}]
        /\ localTS' = IF endsEpoch THEN [now EXCEPT ![c] = @ + 1] ELSE now
        /\ UNCHANGED <<globalTS, controllers>>

Store(t, x, v) ==
    /\ writeBuffer' = [writeBuffer EXCEPT ![coreOf[t]] =
                           Append(@, [loc |-> x, value |-> v, endsEpoch |-> FALSE])]
    /\ UNCHANGED <<coreOf, timestamps, buffers, caches, controllers>>

Load(t, x) ==
    LET c == coreOf[t]
        sources == ReadSources(c, LineOf(x))
    IN  IF Forwardable(c, x) # <<>> THEN UNCHANGED hardware
        ELSE /\ ReadLine(c, LineOf(x))
             /\ localTS' = LocalTSAfter(c, sources)
             /\ held' = [held EXCEPT ![c] = HeldAfter(c, sources)]
             /\ UNCHANGED <<cores, globalTS, buffers, controllers>>

Rmw(t, x, v) ==
    /\ writeBuffer[coreOf[t]] = <<>>
    /\ BecomesVisible(coreOf[t], x, v, FALSE)
    /\ UNCHANGED cores

Mfence(t) == writeBuffer[coreOf[t]] = <<>> /\ UNCHANGED hardware

\* It never waits. Behind buffered stores, it marks the youngest to raise LocalTS on leaving.
Ofence(t) ==
    LET c == coreOf[t]
    IN  /\ IF writeBuffer[c] # <<>> /\ OfenceFollowsStores
           THEN /\ writeBuffer' = [writeBuffer EXCEPT ![c][Len(writeBuffer[c])].endsEpoch = TRUE]
                /\ UNCHANGED localTS
           ELSE /\ localTS' = [localTS EXCEPT ![c] = @ + 1]
                /\ UNCHANGED writeBuffer
        /\ UNCHANGED <<coreOf, globalTS, held, buffers, caches, controllers>>

\* A dfence raises LocalTS and then stalls: it begins with an Ofence, and ends with this.
Dfence(t) == IsFlushed(coreOf[t]) /\ UNCHANGED hardware

-----------------------------------------------------------------------------
(* The steps of the hardware. *)

Drain(c) ==
    /\ writeBuffer[c] # <<>>
    /\ LET store == Head(writeBuffer[c])
       IN  BecomesVisible(c, store.loc, store.value, store.endsEpoch)
    /\ writeBuffer' = [writeBuffer EXCEPT ![c] = Tail(@)]
    /\ UNCHANGED coreOf

Send(c, i)  == SendEntry(c, i)  /\ UNCHANGED <<cores, caches>>
Write(c, i) == WriteEntry(c, i) /\ UNCHANGED <<cores, caches>>
Ack(c, i)   == AckEntry(c, i)   /\ UNCHANGED <<cores, caches>>
Report(c)   == ReportEpochs(c)  /\ UNCHANGED <<cores, caches>>
Retire(m)   == RetireOldest(m)  /\ UNCHANGED <<cores, caches, timestamps, buffers>>

-----------------------------------------------------------------------------
(* The steps of the world, which need never happen. *)

Evict(c, l) == EvictLine(c, l) /\ UNCHANGED <<cores, timestamps, buffers, controllers>>
Discard(l)  == DiscardLine(l)  /\ UNCHANGED <<cores, timestamps, buffers, controllers>>

\* Two threads trade cores, each after the dfence of a context switch.
Switch(t, u) ==
    /\ Migration /\ t < u
    /\ \A c \in {coreOf[t], coreOf[u]} : IsFlushed(c) /\ (SwitchAwaitsTuples => AllMet(held[c]))
    /\ coreOf' = [coreOf EXCEPT ![t] = coreOf[u], ![u] = coreOf[t]]
    /\ UNCHANGED <<writeBuffer, timestamps, buffers, caches, controllers>>

\* The write queues empty into the device, and the machine starts again from it.
Crash ==
    /\ coreOf' = [t \in Thread |-> t]
    /\ writeBuffer' = [c \in Core |-> <<>>] /\ persistBuffer' = [c \in Core |-> <<>>]
    /\ localTS' = [c \in Core |-> 0] /\ globalTS' = [c \in Core |-> 0]
    /\ ackedTS' = [c \in Core |-> 0] /\ held' = [c \in Core |-> {}]
    /\ directory' = [l \in Line |-> Uncached] /\ data' = Image
    /\ queue' = [m \in Controller |-> <<>>] /\ device' = Image

-----------------------------------------------------------------------------

ThreadStep(t) ==
    \/ \E x \in Loc : Load(t, x) \/ \E v \in Value : Store(t, x, v) \/ Rmw(t, x, v)
    \/ Mfence(t) \/ Ofence(t) \/ Dfence(t)

WriteBack(c) == \E i \in DOMAIN persistBuffer[c] : Send(c, i) \/ Write(c, i) \/ Ack(c, i)

Background ==
    \/ \E c \in Core : Drain(c) \/ WriteBack(c) \/ Report(c)
    \/ \E m \in Controller : Retire(m)

Eviction == \E l \in Line : Discard(l) \/ \E c \in Core : Evict(c, l)

Next ==
    \/ \E t \in Thread : ThreadStep(t) \/ \E u \in Thread : Switch(t, u)
    \/ Background \/ Eviction \/ Crash

Spec == Init /\ [][Next]_hardware

=============================================================================
