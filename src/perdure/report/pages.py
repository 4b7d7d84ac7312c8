"""Self-contained HTML pages. Jinja escapes every value, so users' text stays text."""

from importlib.metadata import version
from typing import Any

import jinja2

from perdure.tools.catalog import DOT


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("perdure.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"version": version("perdure"), "drawer": DOT.name}
    return environment.get_template(template).render(**values)
