"""The persistency models, and the engines that state each."""

from typing import NamedTuple


class Model(NamedTuple):
    engines: tuple[str, ...]
    uses_x86_fences: bool = False  # rather than ofence and dfence


ENGINES = ("native", "herd7", "tlc", "alloy")

MODELS = {
    "tso-bep": Model(ENGINES),
    "strict": Model(ENGINES),
    "px86": Model(ENGINES, uses_x86_fences=True),
    "hops": Model(("native",)),
}
