"""Data that a workflow can have without a file: simulated trees, and two classic benchmarks."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from die1va_dask.inputs.options import InputOptions
from die1va_dask.store.outputs import replacing


class Generated(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    generate: Literal["forest", "scans", "waveform", "digits"]
    samples: Annotated[int, Field(ge=10, le=100_000)] | None = None
    species: Annotated[int, Field(ge=2, le=100)] = 5
    cylinders: Annotated[int, Field(ge=50, le=100_000)] = 1000
    labelled: Annotated[int, Field(ge=10)] | None = None
    """Of simulated trees, only so many have a label."""
    seed: Annotated[int, Field(ge=0)] = 0

    def write(self, folder: Path) -> tuple[list[Path], InputOptions]:
        """Write the data as a user's files, unless they are there, and say how to read them."""
        if not folder.exists():
            with replacing(folder) as draft:
                draft.mkdir()
                self._write(draft)
        if self.generate == "forest":
            return [folder / "qsms"], InputOptions(labels=folder / "labels.csv")
        if self.generate == "scans":
            return [folder / "clouds"], InputOptions(labels=folder / "labels.csv")
        return [folder / f"{self.generate}.parquet"], InputOptions(id="tree_id")

    def _write(self, folder: Path) -> None:
        if self.generate in ("forest", "scans"):
            from die1va_dask.clouds.scanning.forest import write_scans
            from die1va_dask.qsm.simulation import simulate_forest, write_forest

            size = {"n_species": self.species, "cylinders": self.cylinders}
            write = write_forest if self.generate == "forest" else write_scans
            write(simulate_forest(self.samples or 200, **size, seed=self.seed), folder)
            labels = pd.read_csv(folder / "labels.csv")
            labels[: self.labelled].to_csv(folder / "labels.csv", index=False)
            return
        if self.generate == "waveform":
            X, y = waveform(self.samples or 5000, self.seed)
        else:
            from sklearn.datasets import load_digits

            X, y = (part[: self.samples] for part in load_digits(return_X_y=True))
        table = pd.DataFrame(X).add_prefix("v").assign(species=y, tree_id=range(len(y)))
        table.to_parquet(folder / f"{self.generate}.parquet")


def waveform(samples: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Breiman's Waveform: each class mixes two of three triangles, under unit normal noise."""
    rng = np.random.default_rng(seed)
    triangles = np.maximum(6 - abs(np.arange(1, 22) - np.array([[11], [15], [7]])), 0)
    labels, mix = rng.integers(3, size=samples), rng.random((samples, 1))
    first, second = triangles[np.array([[0, 1], [0, 2], [1, 2]])[labels].T]
    return mix * first + (1 - mix) * second + rng.standard_normal((samples, 21)), labels
