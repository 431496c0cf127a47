"""Times NumPy's OpenBLAS on a product of two square float matrices, as the other CPU peers are timed."""

import importlib
import json
import os
import sys
import time

os.environ["OPENBLAS_NUM_THREADS"] = "2"
# Only the peers' interpreter has it, and it reads that variable as it loads.
numpy = importlib.import_module("numpy")


def best_seconds(size: int) -> float:
    a, b, c = (numpy.random.default_rng(seed).random((size, size), numpy.float32) for seed in range(3))
    times = []
    for _ in range(3):
        start = time.perf_counter()
        numpy.matmul(a, b, out=c)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    print(json.dumps({"openblas": best_seconds(int(sys.argv[1]))}))
