"""Where Perdure's own files are, in a checkout or an installed wheel."""

import os
import sys
from pathlib import Path

from perdure.errors import NoAnswerError

_PACKAGE = Path(__file__).resolve().parent

#: The folder that holds specs/, litmus/ and refimpl/.
ROOT = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parents[1]


def compiled(name: str) -> Path:
    """A file that the wheel's build compiled. An editable install keeps these apart."""
    for folder in (str(_PACKAGE.parent), *sys.path):
        if (path := Path(folder, "perdure", "lib", name)).exists():
            return path
    raise NoAnswerError(f"{name} has not been built", hint="install Perdure with pip")


def cache() -> Path:
    """The folder for downloaded tools and builds. It may not exist yet."""
    import platformdirs

    return Path(os.environ.get("PERDURE_CACHE") or platformdirs.user_cache_dir("perdure")).resolve()
