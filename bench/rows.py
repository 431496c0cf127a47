"""What a group of targets is given, and what it reports."""

from dataclasses import dataclass
from pathlib import Path

from tool import Loopmill


@dataclass(frozen=True)
class Row:
    figure: str
    measured: str
    target: str
    # None where this machine cannot tell.
    met: bool | None


def at_most(figure: str, value: float, limit: float, unit: str) -> Row:
    return Row(figure, f"{value:.4g}{unit}", f"at most {limit:.4g}{unit}", value <= limit)


def at_least(figure: str, value: float, limit: float, unit: str) -> Row:
    return Row(figure, f"{value:.4g}{unit}", f"at least {limit:.4g}{unit}", value >= limit)


@dataclass(frozen=True)
class Bench:
    loopmill: Loopmill
    peers: Path
    python: Path | None
    targets: list[str]
