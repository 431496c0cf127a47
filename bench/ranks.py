"""Ranks of MPI beside threads, and the memory of a rank."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from race import STENCILS
from rows import Bench, Row, at_most
from tool import Sizes

PAIRS = 5
HEAT: tuple[str | Path, Sizes] = (STENCILS / "heat2d.c", {"n": 8192, "steps": 16})
KERNELS: list[tuple[str | Path, Sizes]] = [HEAT, *((name, {}) for name in ("hotspot", "stencil7", "srad", "cg"))]


def ranks(bench: Bench) -> Iterator[Row]:
    def run(kernel: str | Path, sizes: Sizes, *options: str) -> Any:
        return bench.loopmill.call("run", kernel, "--no-check", *options, sizes=sizes).output

    def paired_ratio(kernel: str | Path, sizes: Sizes) -> float:
        split = run(kernel, sizes, "--repeat=2", "--ranks=2", "--threads=1")
        return float(split["seconds"] / run(kernel, sizes, "--repeat=2", "--threads=2")["seconds"])

    for kernel, sizes in KERNELS:
        ratio = statistics.median(paired_ratio(kernel, sizes) for _ in range(PAIRS))
        yield at_most(f"{Path(kernel).stem}: time of two ranks over that of two threads", ratio, 1.25, "x")
    before = run(*HEAT, "--ranks=1")["rank_bytes"] / 1e6
    for count in (2, 3, 4):
        held = run(*HEAT, f"--ranks={count}")["rank_bytes"] / 1e6
        yield at_most(f"heat2d: memory of one of {count} ranks", held, round(before), " MB")
        before = held
