"""The persistency models, and the engines that state each."""

from typing import NamedTuple


class Model(NamedTuple):
    engines: tuple[str, ...]
    uses_x86_fences: bool = False  # rather than ofence and dfence


ENGINES = ("native", "herd7", "tlc", "coq")
_GENERAL = ("native", "herd7", "tlc")  # these state every model

MODELS = {
    "tso-bep": Model(ENGINES),
    "strict": Model(_GENERAL),
    "px86": Model(_GENERAL, uses_x86_fences=True),
}
