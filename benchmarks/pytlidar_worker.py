"""What `pytlidar.py` runs in PyTLidar's environment.

Each line of input names a cloud saved as .npy. The answer is a line with the seconds taken, and
the cylinders in a .npz beside the cloud.
"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PyTLidar import build_inputs, centre, run_qsm

PATCH_DIAMETERS = ([0.15], [0.05], [0.15])  # As for the models that come with the seidel scans
FIELDS = ("radius", "length", "start", "axis", "parent", "branch")


def reconstruct(cloud: Path) -> float:
    points = centre(np.load(cloud))
    np.random.seed(0)
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        start = time.perf_counter()
        [inputs] = build_inputs(points, custom=PATCH_DIAMETERS, savetxt=0, savepdf=0)
        models, _ = run_qsm(points, inputs, scratch)
        seconds = time.perf_counter() - start
    cylinders = models[0]["cylinder"]
    np.savez(cloud.with_suffix(".npz"), **{field: cylinders[field] for field in FIELDS})
    return seconds


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            print(reconstruct(Path(line.strip())), flush=True)
        except RuntimeError:  # It could not model this tree.
            print("nan", flush=True)
