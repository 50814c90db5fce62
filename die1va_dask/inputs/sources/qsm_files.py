"""Files of cylinder models, measured by the catalogue of features."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from die1va_dask.features.catalogue import (
    QSM_VERSION,
    compute_features,
    feature_families,
    feature_names,
)
from die1va_dask.inputs.pictures import picture_of_qsm
from die1va_dask.inputs.sources.interface import (
    Given,
    Measured,
    MeasuredSource,
    Sample,
    problem_with,
)
from die1va_dask.qsm.model import QSM, NotAModel, check_metres
from die1va_dask.qsm.posture import check_upright
from die1va_dask.qsm.reading import read_qsms
from die1va_dask.tables.text import counted, listing


class QSMFiles(MeasuredSource):
    origin = "qsm"
    noun = "QSM"

    def recognises(self, given: Given) -> bool:
        """Only its content tells a QSM, so any files are tried, and the others passed over."""
        return True

    def files(self, given: Given) -> list[Path]:
        clouds = set(given.kinds.clouds)
        return [file for file in given.found.files if file not in clouds]

    def notes(self, given: Given) -> list[str]:
        if not (clouds := [file.name for file in given.kinds.clouds]):
            return []
        return [
            f"Took the data for QSMs, and passed over {counted(len(clouds), 'point cloud')}: "
            f"{listing(clouds)}. To use clouds, give them alone, as with 'FOLDER/*.laz'"
        ]

    def attributes(self) -> Mapping[str, Any]:
        return {"catalogue_version": QSM_VERSION}

    def features(self) -> Mapping[str, str]:
        return dict(zip(feature_names(), feature_families(), strict=True))

    def measure(self, files: Sequence[Path], columns: np.ndarray | slice) -> Measured:
        """Whatever goes wrong with one tree costs that tree alone."""
        families = frozenset(np.array(feature_families(), object)[columns])
        measured = Measured()
        for path in files:
            try:
                qsms = read_qsms(path)
                check_upright(*qsms)  # A leaning tree can look upright in a plot that is not.
            except NotAModel as error:
                measured.passed_over.append(problem_with(path, error))
                continue
            except Exception as error:
                measured.failures.append(problem_with(path, error))
                continue
            for model, qsm in enumerate(qsms):
                try:
                    check_metres(qsm)
                    check_upright(qsm)
                    measured.rows.append(compute_features(qsm, families)[columns])
                except Exception as error:
                    which = f"tree {qsm.name}: " if qsm.name else f"model {model + 1}: "
                    measured.failures.append(
                        problem_with(path, error, which if len(qsms) > 1 else "")
                    )
                    continue
                measured.samples.append(_sample(path, model, qsm))
        return measured


def _sample(path: Path, model: int, qsm: QSM) -> Sample:
    return Sample(
        source=str(path),
        format=qsm.format,
        model=model,
        name_in_file=qsm.name or "",
        resolution=qsm.resolution,
        height=qsm.height,
        x=qsm.position[0],
        y=qsm.position[1],
        picture=picture_of_qsm(qsm),
    )
