"""Calls the library of ../c/drift.c from Python, on NumPy's arrays.

loopmill emit ../c/drift.c --target c --exact -o drift && make -C drift
python3 main.py
"""

import ctypes

import numpy as np

# With this, ctypes refuses an array of another type or order, where the library would read the wrong bytes.
Grid = np.ctypeslib.ndpointer(np.float32, ndim=2, flags=("C_CONTIGUOUS", "WRITEABLE"))

drift = np.ctypeslib.load_library("libdrift", "drift").drift
drift.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_float, Grid, Grid]
drift.restype = None

plate = np.zeros((300, 500), np.float32)
plate[100, 200] = 1e6
drift(*plate.shape, 40, 0.125, plate, np.zeros_like(plate))
print(f"{plate[100, 210]:.3f} downwind, {plate[110, 200]:.3f} across")
