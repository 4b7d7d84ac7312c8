"""Self-contained HTML pages. Jinja escapes every value, so users' text stays text."""

import re
from importlib.metadata import version
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from perdure.errors import NoAnswerError
from perdure.explain import drawing
from perdure.explain.story import Explanation
from perdure.tools.catalog import DOT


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


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"version": version("perdure"), "drawer": DOT.name}
    return environment.get_template(template).render(**values)
