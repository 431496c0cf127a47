"""One kernel, timed by Loopmill and by its peers at the same size."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tool import ROOT, BenchError, Loopmill, Sizes, output_of, say

STENCILS = ROOT / "tests" / "kernels" / "stencils"
MATMUL, MATMUL_SIZE = ROOT / "tests" / "kernels" / "algebra" / "matmul.c", 2048

# On the CPU, each kernel's own `// args:` line has the peers' sizes.
PEER_SIZES: dict[str, dict[str, Sizes]] = {
    "cpu": {name: {} for name in ("heat2d", "heat3d", "wave3d", "align", "lu", "nbody", "matmul")},
    "cuda": {
        "heat2d": {"n": 16384, "steps": 32},
        "heat3d": {"n": 512, "steps": 16},
        "wave3d": {"n": 512, "steps": 8},
        "nbody": {"n": 262144},
        "lu": {"n": 8192},
    },
}

# The kernels that are raced against plain cc where the peers' folder is absent.
OWN_KERNELS: dict[str, tuple[str | Path, Sizes]] = {
    "heat2d": (STENCILS / "heat2d.c", {"n": 8192, "steps": 16}),
    "himeno": ("himeno", {}),
    "hotspot": ("hotspot", {}),
    "stencil7": ("stencil7", {}),
}


@dataclass(frozen=True)
class Race:
    name: str
    result: Any
    peers: dict[str, float]

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def ratio(self) -> float:
        return self.peers[self.fastest_peer] / float(self.result["seconds"])


@dataclass(frozen=True)
class Track:
    loopmill: Loopmill
    target: str
    folder: Path
    python: Path | None

    @property
    def script(self) -> Path:
        return self.folder.resolve() / ("peers.py" if self.target == "cpu" else "gpu_peers.py")

    @property
    def has_peers(self) -> bool:
        return self.script.is_file()

    @property
    def names(self) -> list[str]:
        return list(PEER_SIZES[self.target] if self.has_peers else OWN_KERNELS)

    def race(self, name: str) -> Race:
        if not self.has_peers:
            kernel, sizes = OWN_KERNELS[name]
            return Race(name, self.ours(kernel, sizes), {"cc": self.plain_seconds(kernel, sizes)})
        say(f"{name}: the peers")
        if name == "matmul":
            peers = json.loads(output_of(self.interpreter(), ROOT / "bench" / "blas.py", str(MATMUL_SIZE)))
            return Race(name, self.ours(MATMUL, dict.fromkeys(("n", "m", "inner"), MATMUL_SIZE)), peers)
        peers = self.peer_seconds(name)
        return Race(name, self.ours(self.folder / f"{name}.c", PEER_SIZES[self.target][name]), peers)

    def ours(self, kernel: str | Path, sizes: Sizes) -> Any:
        say(f"{Path(kernel).stem}: loopmill")
        # The CPU peers always run on two threads.
        threads = ["--threads=2"] if self.target == "cpu" and self.has_peers else []
        return self.loopmill.call("run", kernel, f"--target={self.target}", "--repeat=3", *threads, sizes=sizes).output

    def plain_seconds(self, kernel: str | Path, sizes: Sizes) -> float:
        call = self.loopmill.call("compare", kernel, "--device=cpu", "--no-check", "--repeat=3", sizes=sizes)
        return float(call.output["results"][0]["plain_seconds"])

    def peer_seconds(self, name: str) -> dict[str, float]:
        if self.target == "cpu":
            seconds = json.loads(output_of(self.interpreter(), self.script, name, "--json"))
        else:
            seconds = json.loads(output_of(self.interpreter(), self.script, name))[name]
        # `copy` only moves the bytes, and `parasail_score_only` leaves out the table that the kernel must fill.
        return {peer: float(time) for peer, time in seconds.items() if peer not in ("copy", "parasail_score_only")}

    def interpreter(self) -> Path:
        if self.python:
            # Not `resolve`: a virtual environment's interpreter is a link that must not be followed.
            return Path(shutil.which(self.python) or self.python).absolute()
        if self.target == "cuda":
            return Path(sys.executable)
        venv, wanted = ROOT / ".tools" / "peers", self.folder.resolve() / "requirements.txt"
        python, installed = venv / "bin" / "python", venv / "installed"
        if not wanted.is_file():
            raise BenchError(f"there is no {wanted}; name an interpreter with --python")
        if not installed.is_file() or installed.read_bytes() != wanted.read_bytes():
            say(f"installing the peers into {venv}")
            output_of(sys.executable, "-m", "venv", "--clear", venv)
            output_of(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", wanted)
            installed.write_bytes(wanted.read_bytes())
        return python
