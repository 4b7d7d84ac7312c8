"""What Python 3.10, which Ubuntu 22.04 has, lacks."""

import sys

if sys.version_info >= (3, 11):
    from enum import StrEnum
    from typing import Self
else:
    from enum import Enum

    from typing_extensions import Self

    class StrEnum(str, Enum):
        __str__ = str.__str__


__all__ = ["Self", "StrEnum"]
