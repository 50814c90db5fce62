"""Trees that lie outside all that a model was trained on: in size, format, scan or category."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.inputs.fields.choosing import unseen_categories
from die1va_dask.inputs.fields.seen import seen_features, unseen_warning
from die1va_dask.inputs.fields.sheet import Sheet
from die1va_dask.inventory.naming.judging import MEASURES, size_features, tree_means
from die1va_dask.store.model import Fitted

_LEEWAY = 0.05
_SPACING_LEEWAY = 0.25  # Scans differ in density from tree to tree, and the features allow for it.
_BATCH_SPACING_RATIO = 2**0.5  # That of half, or twice, as many points on a surface
_FEWEST_IN_BATCH = 5  # The median of fewer trees strays that far by chance.


class Unlike:
    """`sizes` is samples by `size_features`, and `trees` holds each sample's tree code."""

    def __init__(
        self, model: Fitted, dataset: xr.Dataset, sizes: np.ndarray, trees: np.ndarray
    ) -> None:
        self._provenance, self._dataset, self._trees = model.provenance, dataset, trees
        self._known = seen_features(model.features, model.offered, model.provenance)
        self._new_categories = unseen_categories(Sheet.of_dataset(dataset, ""), self._known)
        measures = {name: dataset[name].values for name in MEASURES if name in dataset}
        measures.update(zip(size_features(model), sizes.T, strict=True))
        self._means = {name: tree_means(values, trees) for name, values in measures.items()}
        self.flags = dict(self._flags())
        """For each way of being unlike every training tree, a mask of the trees."""

    def _flags(self) -> Iterator[tuple[str, np.ndarray]]:
        for name, (low, high) in self._provenance["ranges"].items():
            if (means := self._means.get(name)) is not None:
                leeway = _SPACING_LEEWAY if name == "point_spacing" else _LEEWAY
                yield name, (means < low - leeway * abs(low)) | (means > high + leeway * abs(high))
        for column, cells in self._new_categories.items():
            yield f"{column} (new category)", tree_means(cells != "", self._trees) > 0
        if formats := self._provenance["formats"]:
            first = np.unique(self._trees, return_index=True)[1]
            yield "format", ~np.isin(self._dataset["format"].values[first], ["", *formats])

    def cells(self) -> list[str]:
        """The column `outside_training`."""
        trees = range(self._trees.max() + 1)
        return ["; ".join(way for way, mask in self.flags.items() if mask[tree]) for tree in trees]

    def unusual_spacing(self) -> tuple[float, float] | None:
        """The median point spacing of these trees and of the training trees, if far apart.

        Each tree of a thinned batch may lie within the training range, and yet all lie to one side.
        """
        spacings = self._means.get("point_spacing", ())
        if "usual_spacing" not in self._provenance or len(spacings) < _FEWEST_IN_BATCH:
            return None
        low_tenth, usual, high_tenth = self._provenance["usual_spacing"]
        median = pd.Series(spacings).median()
        denser = median < min(low_tenth, usual / _BATCH_SPACING_RATIO)
        sparser = median > max(high_tenth, usual * _BATCH_SPACING_RATIO)
        return (median, usual) if denser or sparser else None

    def warnings(self) -> Iterator[str]:
        for way, mask in sorted(self.flags.items(), key=lambda flag: -flag[1].sum()):
            if mask.any() and (known := self._training_range(way)):
                yield (
                    f"{mask.sum():,} of {len(mask):,} trees are unlike the training trees in {way} "
                    f"({known}). Their probabilities cannot be trusted (column outside_training)."
                )
        for column, cells in self._new_categories.items():
            if any(cells):
                ids = self._dataset["tree_id"].values.tolist()
                yield unseen_warning(column, cells, ids, self._known)
        if spacings := self.unusual_spacing():
            spacing, usual = spacings
            yield (
                f"Taken as a whole, these scans are {'sparser' if spacing > usual else 'denser'} "
                f"than the training scans: {spacing:.2g} m between points, against {usual:.2g} m. "
                "Expect more mistakes than `evaluate` showed, or thin the denser scans to match."
            )

    def _training_range(self, way: str) -> str:
        ranges = self._provenance["ranges"]
        if way == "format":
            return f"not {' or '.join(self._provenance['formats'])}"
        if way == "point_spacing":
            return "sparser or denser scans than {:.2g} to {:.2g} m between points".format(
                *ranges[way]
            )
        return "outside {:.3g} to {:.3g}".format(*ranges[way]) if way in ranges else ""
