"""What to check, and how far."""

from dataclasses import dataclass
from pathlib import Path

MAX_CRASHES = 8
MAX_JOBS = 48  # each takes two of the 128 inotify instances that Linux gives a user


@dataclass(frozen=True)
class Settings:
    run: tuple[str, ...] = ()
    recover: tuple[str, ...] = ()
    setup: tuple[str, ...] | None = None
    copies: tuple[Path, ...] = ()
    crashes: int = 1
    preemptions: int = 2
    hang: int = 5  # seconds
    timeout: float = 600  # seconds a model
    max_recoveries: int | None = None
    max_failures: int = 5000
    audit: bool = False
    jobs: int = 1
    collects_outputs: bool = False
