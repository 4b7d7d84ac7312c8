"""Where Perdure's own files are, in a checkout or an installed wheel."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

#: The folder that holds specs/, litmus/ and refimpl/.
ROOT = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parents[1]


def compiled() -> Iterator[Path]:
    """Where the wheel's build may have put what it compiled. An editable install keeps it apart."""
    return (Path(folder, "perdure", "lib") for folder in (str(_PACKAGE.parent), *sys.path))


def cache() -> Path:
    """The folder for downloaded tools and builds. It may not exist yet."""
    import platformdirs

    return Path(os.environ.get("PERDURE_CACHE") or platformdirs.user_cache_dir("perdure")).resolve()
