"""The error and the warning that users can act on."""


class InputError(ValueError):
    """Data or settings that cannot be used.

    It is a `ValueError`. The message is one line and names the cause.

    Examples
    --------
    >>> from die1va_dask import InputError, make_method
    >>> try:
    ...     make_method("compact", n_feature=5)
    ... except InputError as error:
    ...     print(error)
    compact has no parameter 'n_feature': try n_features
    """


class StudyWarning(UserWarning):
    """A reason to doubt a study's figures, something done to protect them, or a failed method.

    It is a `UserWarning`, so the `warnings` module can record it, silence it or make it an error.
    It also tells of fragments that `read_clouds` leaves out, and of categories that are new to a
    model in `columns_for`.

    Examples
    --------
    One column of this made-up table gives the species away.

    >>> import warnings
    >>> import numpy as np
    >>> import pandas as pd
    >>> from die1va_dask import StudyWarning, evaluate
    >>> species = np.repeat(["oak", "pine"], 30)
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 5))).add_prefix("measure")
    >>> X["density"] = np.where(species == "oak", 0.56, 0.42)
    >>> with warnings.catch_warnings(record=True, action="always", category=StudyWarning) as caught:
    ...     cube = evaluate(X, species, ["filter"])
    >>> any("density" in str(each.message) for each in caught)
    True
    """
