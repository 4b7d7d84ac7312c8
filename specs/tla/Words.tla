------------------------------- MODULE Words -------------------------------
(***************************************************************************)
(* Two's-complement arithmetic. TLC's integers have 32 bits, so a 64-bit   *)
(* result that needs more stops TLC with an error rather than being wrong. *)
(***************************************************************************)
EXTENDS Integers

LOCAL Max == 2147483647
LOCAL Min == -Max - 1

Wrap(n, bits) == IF bits >= 32 THEN n
                 ELSE LET low == n % 2^bits IN IF low < 2^(bits - 1) THEN low ELSE low - 2^bits

LOCAL Add(a, b, bits) ==
    CASE bits = 32 /\ b > 0 /\ a > Max - b -> (a + Min) + (b + Min)
      [] bits = 32 /\ b < 0 /\ a < Min - b -> (a - Min) + (b - Min)
      [] OTHER -> a + b

LOCAL Not(a) == -1 - a

RECURSIVE And(_, _), Shift(_, _, _)
And(a, b) == CASE a = 0 \/ b = -1 -> a
               [] b = 0 \/ a = -1 -> b
               [] OTHER -> 2 * And(a \div 2, b \div 2) + (a % 2) * (b % 2)
Shift(a, n, bits) == IF n = 0 THEN a ELSE Shift(Wrap(Add(a, a, bits), bits), n - 1, bits)

LOCAL Or(a, b) == Not(And(Not(a), Not(b)))
LOCAL Truth(p) == IF p THEN 1 ELSE 0

Operate(operator, bits, left, right) ==
    LET a == Wrap(left, bits)
        b == Wrap(right, bits)
    IN  Wrap(CASE operator = "copy" -> a
               [] operator = "add"  -> Add(a, b, bits)
               [] operator = "sub"  -> Not(Add(Not(a), b, bits))
               [] operator = "and"  -> And(a, b)
               [] operator = "or"   -> Or(a, b)
               [] operator = "xor"  -> And(Or(a, b), Not(And(a, b)))
               [] operator = "shl"  -> IF b \in 0..(bits - 1) THEN Shift(a, b, bits) ELSE 0
               [] operator = "eq"   -> Truth(a = b)
               [] operator = "neq"  -> Truth(a # b)
               [] operator = "lt"   -> Truth(a < b), bits)
=============================================================================
