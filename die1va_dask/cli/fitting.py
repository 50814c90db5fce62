"""The `fit` command."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from die1va_dask.cli.methods import choose_methods
from die1va_dask.cli.session import computing
from die1va_dask.cli.summary import left_out_lines, table
from die1va_dask.cli.terminal import say
from die1va_dask.estimators.registry import make_method
from die1va_dask.features.fields import columns_of, field_features
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.notes import announce
from die1va_dask.inputs.options import InputOptions
from die1va_dask.report.wording import dropped_sentences
from die1va_dask.runtime.events import Advanced, Planned, emit
from die1va_dask.store.model import MODEL, save_model
from die1va_dask.store.outputs import claim_store
from die1va_dask.study.cohort import select_cohort
from die1va_dask.study.final_model import fit_model
from die1va_dask.study.findings import data_findings
from die1va_dask.study.settings import CohortOptions, parse


def fit(
    data: list[Path],
    name: str,
    assignments: list[str],
    seed: int,
    favour: str,
    out: Path,
    overwrite: bool,
    settings: dict[str, Any],
) -> None:
    options, cohort_options = parse(InputOptions, settings), parse(CohortOptions, settings)
    [choice] = choose_methods([name], assignments, favour)
    if "random_state" in make_method(name).get_params():
        choice = replace(choice, params={"random_state": seed} | choice.params)
    claim_store(out, MODEL, overwrite, options.input_paths(data))
    with computing(settings):
        announce(dataset := load_data(data, options), say, findings_follow=True)
        cohort = select_cohort(dataset, cohort_options, fewest=1)
        emit(Planned("fit", 1))
        model = fit_model(cohort, choice.for_cohort(cohort).estimator)
        emit(Advanced("fit"))
    save_model(model, out, overwrite=overwrite)
    say("\n".join(left_out_lines(cohort.left_out, len(dataset.attrs.get("failures", ())))))
    counts = np.bincount(cohort.samples.labels[cohort.first_models])
    say("\n".join(table([["species", "trees"], *zip(cohort.classes, counts, strict=True)])))
    for sentence in dropped_sentences({name: model.dropped_features_}):
        say(sentence)
    for finding in data_findings(cohort):
        say(f"Warning: {finding}")
    say(f"Saved {name}, which reads {len(model.used_features_):,} features, to {out}")
    if columns := columns_of(field_features(map(str, model.used_features_))):
        say(f"To name trees, it needs their field columns too: {', '.join(columns)}")
    say("For its accuracy on trees that it has not seen, run `die1va evaluate` on the same data.")
