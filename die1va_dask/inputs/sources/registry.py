"""The one table of sources."""

from die1va_dask.inputs.sources.cloud_files import CloudFiles
from die1va_dask.inputs.sources.feature_store import FeatureStore
from die1va_dask.inputs.sources.interface import Given, MeasuredSource, Source
from die1va_dask.inputs.sources.qsm_files import QSMFiles
from die1va_dask.inputs.sources.table import FeatureTable

# The first to recognise the data reads them. A table is any lone file that is no cloud or QSM,
# and QSM files are whatever is left, so a new source belongs above the table.
SOURCES: list[Source] = [
    FeatureStore(),
    FeatureTable(),
    CloudFiles(),
    QSMFiles(),
]


def source_of(given: Given) -> Source:
    return next(source for source in SOURCES if source.recognises(given))


def measured_source_of(given: Given) -> MeasuredSource:
    measured = (source for source in SOURCES if isinstance(source, MeasuredSource))
    return next(source for source in measured if source.recognises(given))
