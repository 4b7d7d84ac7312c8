"""A result as JSON, for scripts."""

import json
from typing import Any


def _plain(value: Any) -> Any:
    import msgspec  # slow to import, and most results have no use for it

    return msgspec.to_builtins(value)


def as_json(document: Any) -> str:
    """All in ASCII, so that a file name which is not UTF-8 survives too."""
    return json.dumps(document, indent=2, default=_plain)
