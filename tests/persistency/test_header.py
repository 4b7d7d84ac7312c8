"""What is plainly meant gets the clean file's result, and a near miss is named."""

import pytest

from perdure.errors import BadInputError
from perdure.persistency.litmus import parser
from perdure.persistency.litmus.question import Question

BODY = "{ }\nP0;\nw[] data 1;\nw[] flag 1;\nexists (data=0 /\\ flag=1)\n"


def parsed(header):
    return parser.parse(f"LISA T{header}\n{BODY}", "t")


def refusal(text):
    with pytest.raises(BadInputError) as caught:
        Question(parser.parse(text, "t"))
    return str(caught.value)


@pytest.mark.parametrize(
    "header",
    [
        *("\nCrash=yes", "\nCrash: yes", "\n crash = TRUE", "\nCRASH=Yes;", "\nCrash yes"),
        *("\nCrash", " Crash=yes", "\nCrash=1 (* why *)", '\n"A title"\nHash=1; Crash=on'),
    ],
)
def test_ways_to_ask_for_a_crash(states, header):
    assert len(states(f"LISA T{header}\n{BODY}")) == 4


@pytest.mark.parametrize(
    "header", ["\nCrash=no", "\n(* Crash=yes *)", '\n"Crash=yes"', "\nCrash tests come later"]
)
def test_what_asks_for_none(header):
    assert not parsed(header).directives.crash


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("(* result: never *)", "Never"),
        ("(*RESULT = ALWAYS*)", "Always"),
        ("(* Result :\n   Sometimes (4 States) *)", "Sometimes, 4 states"),
        ("(* A title.\n * result: Never,3 states\n *)", "Never, 3 states"),
        ("(* Result Never *)", "Never"),
        ("// Expected: never", "Never"),
        ("Result=Never", "Never"),
        ('"Result: Never"', "Never"),
        ("(* Result: Allowed *)", "Allowed"),
        ("(* Result: Forbidden *)", "Never"),
        ("(* Result: Required *)", "Always"),
        ("(* Result [TSO-BEP]: Never *)", "Never"),
        ("(* Result: the flag goes first *)", None),
        ("(* This is, as a result: never slow. Expected never to fail. *)", None),
    ],
)
def test_ways_to_expect(written, expected):
    found = parsed(f"\n{written}").expectations.get("tso-bep")
    assert (found and str(found)) == expected


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("Crsh=yes", "t:2:1: error: `Crsh` is not a header\n  hint: did you mean `Crash`?"),
        ("Obsever: P1", "did you mean `Observer`?"),
        ("Crash: maybe", "t:2:1: error: `Crash=maybe` should be `yes` or `no`"),
        ("Crash=yes\nCrash=no", "t:3:1: error: `Crash` is already `yes`"),
        ("Observer=P0", "that thread has no `r[crash]`"),
        ("SameLine=data,falg", "did you mean `flag`?"),
        ("(* Reslut: Never *)", "t:2:4: error: `Reslut` is not a keyword"),
        ("(* result: nevr *)", "`nevr` is not a result\n  hint: did you mean `Never`?"),
        ("(* Result: Impossible *)", "`Impossible` is not a result"),
        ("(* Result: not allowed *)", "`not allowed` is not a result"),
        ("(* Result: Never *)(* Result: Always *)", "already expects Never"),
    ],
)
def test_a_near_miss_is_named(header, message):
    assert message in refusal(f"LISA T\n{header}\n{BODY}")


@pytest.mark.parametrize(("fence", "status"), [("ofence", 1), ("mfence", 0)])
def test_allowed_needs_a_state(perdure, write, publish, fence, status):
    text = publish.replace("(* ", "(* Result: Allowed. ").replace("ofence", fence)
    assert perdure("litmus", write(text)).returncode == status


@pytest.mark.parametrize("comment", ["", "(* Result: Never *)\n"])
@pytest.mark.parametrize("read", ["READ_ONCE(*x)", "*x"])
def test_a_test_in_c_is_called_that(comment, read):
    text = f"{comment}C MP\n{{}}\nP0(int *x) {{ int r0 = {read}; }}\nexists (0:r0=1)\n"
    assert "this is a litmus test in C, which is not supported" in refusal(text)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1:r1=1", "falg=1", "t:8:19: error: no thread uses a location `falg`"),
        ("1:r1=1", "Flag=1", "did you mean `flag`?"),
        ("1:r1=1", "1:r1=falg", "did you mean `flag`?"),
        ("1:r1=1", "1:r11=1", "never uses `r11`\n  hint: did you mean `1:r1`?"),
        ("1:r1=1", "0:r1=1", "thread P0 never uses `r1`\n  hint: did you mean `1:r1`?"),
        ("exists", "filter (dta=1) exists", "did you mean `data`?"),
        ("exists", "locations [dta] exists", "did you mean `data`?"),
        ("r1 flag", "r1 falg", "t:6:27: error: no thread uses a location `falg`"),
        ("w[] flag", "w[] falg", "did you mean `falg`?"),
    ],
)
def test_a_misspelt_name(publish, old, new, message):
    assert message in refusal(publish.replace(old, new))


def test_a_declared_name_need_not_be_used(states, publish):
    text = publish.replace("{ }", "{ int spare; 0:r7=0; }").replace("1:r1=1", "spare=0:r7")
    assert len(states(text)) == 2
