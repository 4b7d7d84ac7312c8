"""What the wheel's build runs: `python -m perdure.native.install FOLDER`."""

import platform
import sys
from pathlib import Path

from perdure import resources
from perdure.native.libraries import CONFINE, CRASH, LIBRARIES, OPTIMISED

if __name__ == "__main__":
    for library in LIBRARIES:
        if library not in (CRASH, CONFINE) or platform.machine() == "x86_64":
            library.build(resources.ROOT, Path(sys.argv[1]), OPTIMISED)
