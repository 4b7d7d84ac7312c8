"""An explanation's steps and pictures, ready for a page."""

import re
from typing import NamedTuple

from markupsafe import Markup

from perdure.errors import NoAnswerError
from perdure.persistency.explain import drawing
from perdure.persistency.explain.story import Explanation


class Figure(NamedTuple):
    heading: str
    steps: list[str]
    picture: Markup | None


def figures(explanation: Explanation) -> list[Figure]:
    """Without Graphviz the page has the steps, and says why it has no pictures."""
    try:
        # Graphviz numbers its ids afresh in each picture, and a page may not repeat one.
        pictures: list[Markup | None] = [
            Markup(re.sub(r'(?<=<g) id="\w+"|<title>.*?</title>', "", svg[svg.index("<svg") :]))
            for svg in drawing.svgs(explanation)
        ]
    except NoAnswerError:
        pictures = [None] * len(explanation.cases)
    return [
        Figure(case.heading, re.split(r"\n(?! )", "\n".join(case.steps)), picture)
        for case, picture in zip(explanation.cases, pictures, strict=True)
    ]
