"""The persistency models, and the engines that state each."""

from typing import NamedTuple


class Model(NamedTuple):
    engines: tuple[str, ...]
    uses_x86_fences: bool = False  # rather than ofence and dfence


_GENERAL = ("native", "herd7", "tlc", "alloy")  # these state every model
ENGINES = (*_GENERAL, "coq")

MODELS = {
    "tso-bep": Model(ENGINES),
    "strict": Model(_GENERAL),
    "px86": Model(_GENERAL, uses_x86_fences=True),
    "hops": Model(("native",)),
}
