"""One emitted library, at several sizes, beside `loopmill run`, which builds for each of them."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from race import STENCILS
from rows import Bench, Row, at_most
from tool import ROOT, Sizes, output_of, say

KERNEL = STENCILS / "heat2d.c"
# The library is emitted for the first.
SIZES: list[Sizes] = [{"n": 8192, "steps": 16}, {"n": 6007, "steps": 13}, {"n": 2000, "steps": 100}]
PAIRS = 7


def libraries(bench: Bench) -> Iterator[Row]:
    def ratios(caller: Path, sizes: Sizes) -> list[float]:
        """A shared machine's speed drifts, so each time is set against that of the run next to it."""
        run = bench.loopmill.call("run", KERNEL, "--exact", "--no-check", "--repeat=3", sizes=sizes).output["seconds"]
        words = [str(sizes["n"]), str(sizes["steps"])]
        return [float(output_of(caller, *words, memory)) / run for memory in ("placed", "malloc")]

    with tempfile.TemporaryDirectory() as name:
        folder, caller = Path(name) / "heat2d", Path(name) / "caller"
        bench.loopmill.call("emit", KERNEL, "--target=c", "--exact", "-o", folder, sizes=SIZES[0])
        output_of("make", "-sC", folder)
        source = ROOT / "bench" / "call_heat2d.c"
        output_of("cc", "-O2", source, f"-I{folder}", f"-L{folder}", "-lheat2d", f"-Wl,-rpath,{folder}", "-o", caller)
        for sizes in SIZES:
            placed, plain = map(statistics.median, zip(*(ratios(caller, sizes) for _ in range(PAIRS)), strict=True))
            say(f"n={sizes['n']}, on arrays from malloc: {plain:.3g}x")
            yield at_most(f"heat2d's library at n={sizes['n']}: time over run's", placed, 1.15, "x")
