"""What to check, and how far."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MAX_CRASHES = 8


@dataclass(frozen=True)
class Settings:
    run: tuple[str, ...] = ()
    recover: tuple[str, ...] = ()
    setup: tuple[str, ...] | None = None
    copies: tuple[Path, ...] = ()
    crashes: int = 1
    preemptions: int = 2
    lost: int | None = None  # the most words that an image may have lost
    same_output: bool = False
    persistent_malloc: bool = False
    hang: int = 5  # seconds
    timeout: float = 600  # seconds a model
    max_recoveries: int | None = None
    max_failures: int = 5000
    audit: bool = False
    jobs: int = 1
    collects_outputs: bool = False
    on_progress: Callable[[int, int], None] | None = None  # given recoveries and failures so far
