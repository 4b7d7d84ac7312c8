"""Where Perdure's own files are, in a checkout or an installed wheel."""

import os
from pathlib import Path

import perdure

_PACKAGE = Path(__file__).resolve().parent

#: The folder that holds specs/, litmus/ and refimpl/.
ROOT = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parents[1]


def compiled(name: str) -> Path:
    """A file that the wheel's build compiled. An editable install keeps these apart."""
    return next(path for folder in perdure.__path__ if (path := Path(folder, "lib", name)).exists())


def cache() -> Path:
    """The folder for downloaded tools and builds. It may not exist yet."""
    import platformdirs

    return Path(os.environ.get("PERDURE_CACHE") or platformdirs.user_cache_dir("perdure")).resolve()
