import doctest

import pytest

from perdure import api


def test_the_manuals_examples(root, monkeypatch):
    monkeypatch.chdir(root)
    text = (root / "docs/reference/python.md").read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 10
    assert failed == 0


@pytest.mark.parametrize(
    "arguments",
    [{"model": "tso"}, {"engine": "heard7"}, {"engine": []}, {"unroll": -1}],
    ids=str,
)
def test_bad_arguments(root, arguments):
    (test,) = api.load(root / "litmus/tso-bep/epochs/Publish.litmus")
    with pytest.raises(api.BadInputError):
        api.run(test, **arguments)


def test_a_limit_raises(root):
    (test,) = api.load(root / "litmus/tso-bep/threads/Fig3.4.litmus")
    with pytest.raises(api.NoAnswerError, match="more than 3 states"):
        api.run(test, options=api.Options(max_states=3))


def test_every_public_name_is_in_the_manual(root):
    manual = (root / "docs/reference/python.md").read_text()
    assert [name for name in api.__all__ if f"`{name}" not in manual] == []
