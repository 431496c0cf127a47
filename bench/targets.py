#!/usr/bin/env python3
"""Measures each of the project's targets that this machine allows, and says whether it is met."""

import argparse
import itertools
import re
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from circuit_accuracy import cycles
from circuits import applications, circuits, fills
from cpu_suite import RESULTS, mean_ratio, race
from libraries import libraries
from limits import lengths, refusals
from race import STENCILS, Track
from ranks import ranks
from rows import Bench, Row, at_least, at_most
from tool import BenchError, Refusal, Sizes, add_options, exit_with, find_loopmill, print_table, say

SPEED_OVER_PEERS = {
    "cpu": {"heat2d": 1.6, "heat3d": 1.4, "wave3d": 1.1, "align": 5, "nbody": 0.95, "lu": 0.8, "matmul": 0.8},
    "cuda": {"heat2d": 7.0, "heat3d": 2.2, "wave3d": 1.1, "nbody": 0.9, "lu": 0.5},
}
SPELLING_SIZES: list[Sizes] = [{"n": 8192, "steps": 16}, {"n": 8191, "steps": 16}, {"n": 6007, "steps": 13}]
SPELLING_PAIRS = 7
TINY_SIZES = (1, 2, 3)


def waiting(bench: Bench) -> Iterator[Row]:
    small: dict[str, tuple[str | Path, Sizes]] = {
        "heat2d": (STENCILS / "heat2d.c", {"n": 256}),
        "himeno": ("himeno", {"ni": 32, "nj": 32, "nk": 64, "steps": 20}),
    }
    for name, (kernel, sizes) in small.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (bench.loopmill.call("run", kernel, sizes=sizes, cache=Path(cache)) for _ in range(4))
        yield at_most(f"small {name}: from C to a checked run", first.wall_seconds, 5, " s")
        yield at_most(f"small {name}: the same, cached", min(call.wall_seconds for call in later), 0.3, " s")
    with tempfile.TemporaryDirectory() as cache:
        call = bench.loopmill.call("compare", "himeno", cache=Path(cache))
    yield at_most("compare himeno, uncached", call.wall_seconds, 30, " s")
    for name, device in itertools.product(RESULTS, ("cpu", "h100", "de5-net", "u280")):
        call = bench.loopmill.call("explore", name, f"--device={device}")
        yield at_most(f"explore {name} on {device}", call.wall_seconds, 5, " s")


def memory(bench: Bench) -> Iterator[Row]:
    runs: list[tuple[str | Path, Sizes, int]] = [
        (STENCILS / "heat2d.c", {"n": 8192, "steps": 16}, 2 * 4 * 8192**2),
        ("stencil7", {"nz": 256, "ny": 256, "nx": 256}, 2 * 8 * 256**3),
        ("himeno", {"ni": 128, "nj": 128, "nk": 256, "steps": 10}, 14 * 4 * 128 * 128 * 256),
    ]
    for kernel, sizes, array_bytes in runs:
        peak = bench.loopmill.call("run", kernel, "--no-check", sizes=sizes).peak_bytes
        yield at_most(f"{Path(kernel).stem}: peak memory", peak / 1e6, 1.6 * array_bytes / 1e6 + 100, " MB")


def depth(bench: Bench) -> Iterator[Row]:
    runs: list[tuple[str | Path, Sizes]] = [
        ("himeno", {}),
        ("hotspot", {}),
        (STENCILS / "seidel.c", {"n": 4096, "m": 4096, "steps": 16}),
        (STENCILS / "fdtd.c", {"n": 4096, "m": 4096, "steps": 16}),
    ]
    for kernel, sizes in runs:
        plan = bench.loopmill.call("run", kernel, sizes=sizes).output["plan"]
        # One step of the FDTD alone has three sweeps, so its depth must exceed that to mean anything.
        yield at_least(f"{Path(kernel).stem}: sweeps a pass", plan["depth"], 4 if "fdtd" in str(kernel) else 2, "")


def spellings(bench: Bench) -> Iterator[Row]:
    def seconds(kernel: Path, sizes: Sizes, *options: str) -> float:
        return float(bench.loopmill.call("run", kernel, *options, sizes=sizes).output["seconds"])

    def paired_ratio(kernel: Path, sizes: Sizes) -> float:
        return seconds(kernel, sizes, "--no-check") / seconds(STENCILS / "heat2d.c", sizes, "--no-check")

    for sizes in SPELLING_SIZES:
        for kernel in sorted(STENCILS.glob("heat2d_*.c")):
            # Judged once. A shared machine's speed drifts, so each time is set against the plain one's next to it.
            seconds(kernel, sizes)
            ratio = statistics.median(paired_ratio(kernel, sizes) for _ in range(SPELLING_PAIRS))
            yield at_most(f"{kernel.stem} at n={sizes['n']}: time over heat2d's", ratio, 1.3, "x")


def exactness(bench: Bench) -> Iterator[Row]:
    cases = sorted((bench.peers.parent / "cases").glob("*.c"))
    for target in SPEED_OVER_PEERS:
        figure = f"{target}: cases identical under --exact"
        if not cases or target not in bench.targets:
            yield Row(figure, "no such device" if cases else "no folder of cases", "all", None)
            continue
        checks = [exact_check(bench, case, target, sizes) for case in cases for sizes in sizes_of_case(case)]
        identical, defined = checks.count("identical"), len(checks) - checks.count(None)
        yield Row(figure, f"{identical} runs", f"all {defined} that stay in bounds", identical == defined)


def exact_check(bench: Bench, case: Path, target: str, sizes: Sizes) -> str | None:
    """None where a tiny size takes the C past an array's end."""
    try:
        return str(bench.loopmill.call("run", case, "--exact", f"--target={target}", sizes=sizes).output["check"])
    except Refusal as refusal:
        if "lies outside" in str(refusal) and sizes.get("n", 0) in TINY_SIZES:
            return None
        raise


def sizes_of_case(case: Path) -> list[Sizes]:
    """Its own sizes, and those with a tiny and a larger odd `n`."""
    found = re.search(r"// args:.*\bn=(\d+)", case.read_text())
    return [{}, *({"n": n} for n in (*TINY_SIZES, 5 * int(found[1]) | 1))] if found else [{}]


def speed(bench: Bench) -> Iterator[Row]:
    for target, ratios in SPEED_OVER_PEERS.items():
        track = Track(bench.loopmill, target, bench.peers, bench.python)
        for name, least in ratios.items():
            figure = f"{target} {name}: speed over the fastest peer"
            if track.has_peers and target in bench.targets:
                yield at_least(figure, track.race(name).ratio, least, "x")
            else:
                yield Row(figure, "no such device" if track.has_peers else "no peers", f"at least {least:g}x", None)


def openmp(bench: Bench) -> Iterator[Row]:
    heats = [race(bench.loopmill, name) for name in RESULTS]
    yield from (at_least(f"cpu {heat.name}: speed over OpenMP", heat.ratio, 1, "x") for heat in heats)
    yield at_least("cpu applications: the geometric mean of those", mean_ratio(heats), 2, "x")


GROUPS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    group.__name__: group
    for groups in (
        (waiting, memory, lengths, refusals),
        (depth, exactness, spellings, speed, openmp, libraries, ranks),
        (circuits, cycles, applications, fills),
    )
    for group in groups
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)} [default: all]")
    add_options(parser)
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.groups if name not in GROUPS]:
        parser.error(f"there is no group {unknown[0]}")
    loopmill = find_loopmill(options.loopmill)
    bench = Bench(loopmill, options.peers, options.python, ["cpu", "cuda"] if loopmill.has_gpu() else ["cpu"])

    rows: list[Row] = []
    for name in options.groups or GROUPS:
        say(f"== {name}")
        try:
            for row in GROUPS[name](bench):
                say(f"{row.figure}: {row.measured}")
                rows.append(row)
        except BenchError as error:
            say(str(error))
            rows.append(Row(f"the rest of `{name}`", "a run failed", "", False))
    words = {True: "met", False: "NOT MET", None: "not run"}
    print_table([["figure", "measured", "target", ""], *([r.figure, r.measured, r.target, words[r.met]] for r in rows)])
    return 1 if any(row.met is False for row in rows) else 0


if __name__ == "__main__":
    exit_with(main)
