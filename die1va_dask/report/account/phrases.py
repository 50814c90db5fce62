"""The words for each kind of method. Each description follows "The method NAME"."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from die1va_dask.report.wording import in_words, spelled

Settings = dict[str, Any]

_DIE1VA = "DIE1VA (decimated input ensembles for one-versus-all classification; Hartikainen, 2020)"
_RANKERS = {
    "fisher": "the Fisher score",
    "fisher_joint": "the joint Fisher score",
    "chi2": "a chi-squared test on binned values",
    "mrmr": "minimum redundancy and maximum relevance (as a quotient)",
    "mrmr_mid": "minimum redundancy and maximum relevance (as a difference)",
    "relieff": "ReliefF",
    "constraint": "the constraint score (as a quotient)",
    "constraint_difference": "the constraint score (as a difference)",
    "variance_ratio": "the ratio of total to within-species variance",
    "forest": "contribution to a random forest (Shimazaki, 2013)",
}
_STRATEGIES = {
    "forward": "sequential forward selection",
    "backward": "sequential backward elimination",
    "floating": "sequential floating forward selection",
    "plus-minus": "rounds of {plus} additions and {minus} removals",
    "individual": "their merit one by one",
    "exhaustive": "exhaustive search",
}
_CORRECTIONS = {
    "auto": "a Bonferroni correction of the entry level if there was over one feature to ten trees",
    "bonferroni": "a Bonferroni correction of the entry level",
    None: "no correction for their number",
}


@dataclass(frozen=True)
class Variants:
    """The settings of one method or of a grid's points. What differs is joined by "or"."""

    settings: list[Settings]

    def either(self, phrase: Callable[[Settings], str]) -> str:
        return in_words(dict.fromkeys(map(phrase, self.settings)), "or")

    def of(self, key: str, words: Mapping[Any, str] | None = None) -> str:
        """The values of a parameter, or the `words` for them, which may name other parameters."""
        if words is None:
            return self.either(lambda own: spelled(own[key]))
        return self.either(lambda own: words.get(own[key], "{" + key + "}").format_map(own))

    def counted(self, key: str, noun: str) -> str:
        return _with_noun(self.of(key), noun)

    def any(self, key: str) -> bool:
        return any(own.get(key) for own in self.settings)


def bagged(method: Variants) -> str:
    sets = method.either(lambda own: str(own["n_sets"] or "many"))
    return (
        f"was a variant of {_DIE1VA}. For each species it chose {_with_noun(sets, 'set')} of at "
        f"most {method.counted('max_features', 'feature')} that told it from the rest, by forward "
        f"selection from pools drawn partly by {method.of('ranker', _RANKERS)}, and fitted a "
        "voter to each. Unlike in the thesis, each set was searched on a part of the training "
        f"trees, which were dealt into at most {method.of('cv')} inner folds; the chosen features "
        "were also fitted jointly; and the trees left out of each part weighed and calibrated the "
        "vote."
    )


def published(method: Variants) -> str:
    sets = method.either(lambda own: str(own["n_sets"] or 3))
    return (
        f"followed {_DIE1VA}. For each species against the rest, it chose "
        f"{_with_noun(sets, 'set')} {_thesis_search(method)} Each set's classifier had a vote, and "
        "the species with the most votes was named."
    )


def single_set(method: Variants) -> str:
    sets = method.either(lambda own: str(own["n_sets"] or 3))
    return (
        "applied the search of Hartikainen (2020) to all species at once. It chose "
        f"{_with_noun(sets, 'set')} {_thesis_search(method)}"
    )


def _thesis_search(method: Variants) -> str:
    return (
        f"of at most {method.counted('max_features', 'feature')}, {_judged(method)}. Features were "
        f"ranked by {method.of('ranker', _RANKERS)}, and the top of the ranking was cut into "
        f"{method.counted('n_blocks', 'block')} of {method.of('block_size')}. Hybrid feature "
        f"selection with {method.counted('n_leaders', 'leading set')} gave a seed set in each "
        "block. Seeds were merged, and then refined by adding the best of the next "
        f"{method.counted('n_candidates', 'feature')} that lowered the error by more than "
        f"{method.of('min_gain')}, until {method.of('patience')} in a row failed to."
    )


def hfs(method: Variants) -> str:
    return (
        f"chose one set of at most {method.counted('max_features', 'feature')} for all species, by "
        "hybrid feature selection (Hartikainen, 2020) with "
        f"{method.counted('n_leaders', 'leading set')}, among the {method.of('block_size')} ranked "
        f"highest by {method.of('ranker', _RANKERS)}, {_judged(method)}."
    )


def compact(method: Variants) -> str:
    return (
        f"chose one set of at most {method.counted('n_features', 'feature')} for all species by "
        "forward selection, and classified by a model on those alone, whose probabilities were "
        "calibrated in inner folds."
    )


def pca(method: Variants) -> str:
    shares = method.either(lambda own: f"{100 * own['variance']:g}%")
    return (
        f"projected the features onto the principal components that held {shares} of their "
        f"variance, and classified by {method.of('n_neighbors')}-nearest-neighbour vote."
    )


def discriminant_tree(method: Variants) -> str:
    shares = method.either(lambda own: f"{100 * own['variance']:g}%")
    return (
        f"was a tree of Fisher's linear discriminants, at most {method.of('max_depth')} deep. A "
        f"node with at least {method.of('min_samples_split')} samples parted its species into two "
        f"groups by the {method.of('method')} heuristic and, where the covariance was singular, "
        f"first projected onto the components that held {shares} of it."
    )


def filtered(method: Variants) -> str:
    rankers = _RANKERS | {"relieff": "ReliefF with {n_neighbors} neighbours"}
    return (
        f"kept the {method.counted('n_features', 'feature')} ranked highest by "
        f"{method.of('ranker', rankers)}, and classified by the nearest neighbour."
    )


def sequential(method: Variants) -> str:
    text = (
        f"chose features by {method.of('strategy', _STRATEGIES)}, {_judged(method)}, which then "
        f"named the trees. The search ended {method.either(_stop)}."
    )
    for key, verb in (("include", "always included"), ("exclude", "never included")):
        if method.any(key):
            text += f" It {verb} {method.either(lambda own, key=key: _columns(own[key]))}."  # type: ignore[misc]
    return text


def _stop(own: Settings) -> str:
    stops = []
    if own["n_features"] is not None:
        stops.append(f"at {_with_noun(str(own['n_features']), 'feature')}")
    if own["tol"] is not None and own["tol"] < 0:
        stops.append(f"when a step would raise the error by more than {-own['tol']:g}")
    elif own["tol"] is not None:
        stops.append(f"when a step would lower the error by less than {own['tol']:g}")
    if own["max_error_ratio"] is not None:
        stops.append(f"before the error passed {own['max_error_ratio']:g} times that of all")
    tries_all = own["strategy"] == "exhaustive"
    usual = "when all subsets had been tried" if tries_all else "when the error stopped falling"
    return in_words(stops, "or") or usual


def stepwise(method: Variants) -> str:
    most = method.either(lambda own: str(own["max_features"] or "any number of"))
    return (
        f"chose {'at most ' + most + ' ' if method.any('max_features') else ''}features by "
        "stepwise discriminant analysis, with partial F tests of Wilks' lambda at "
        f"{method.of('alpha_enter')} to enter and {method.of('alpha_remove')} to stay, a tolerance "
        f"of {method.of('tolerance')} and {method.of('correction', _CORRECTIONS)}. It classified "
        "by a linear discriminant, on the best single feature if none entered."
    )


def forest_elimination(method: Variants) -> str:
    depth = method.either(lambda own: str(own["max_depth"] or "any"))
    ranked = {True: "anew after each removal", False: "once"}
    step = method.either(lambda own: f"{100 * own['step']:g}%")
    return (
        "removed the features that contributed least to a random forest of "
        f"{method.counted('n_estimators', 'decision tree')}"
        f"{f' of depth up to {depth}' if method.any('max_depth') else ''} (Shimazaki, 2013), "
        f"ranking them {method.of('rerank', ranked)}, and removing {step} of those beyond 100 at "
        f"a time. It stopped before the error in {method.of('cv')} inner folds passed "
        f"{method.of('max_error_ratio')} times that of all features, and classified by such a "
        "forest."
    )


def forest(method: Variants) -> str:
    trees = method.counted("n_estimators", "decision tree")
    return f"was a random forest of {trees} on all features."


def logistic(method: Variants) -> str:
    return "was a logistic regression on all features, with an L2 penalty chosen in inner folds."


def svm(method: Variants) -> str:
    columns = method.either(
        lambda own: f"only {_columns(own['columns'])}" if own["columns"] else "all features"
    )
    return (
        "was a support vector machine with a Gaussian kernel, whose penalty and width were chosen "
        f"in inner folds, on {columns}."
    )


def _judged(method: Variants) -> str:
    return f"judged by the error in up to {method.of('cv')} inner folds of {method.either(_member)}"


def _member(own: Settings) -> str:
    """The classifier that a search judges its sets by."""
    if not isinstance(own["classifier"], str):
        return f"the estimator {spelled(own['classifier'])}"
    tuned = {
        "knn": f"a {own['n_neighbors']}-nearest-neighbour classifier ({own['metric'].title()})",
        "svm": f"a linear support vector machine (squared hinge, C = {own['C']:g})",
        "lda": "a linear discriminant",
    }
    members = [
        tuned.get(name)
        or f"scikit-learn's {spelled({'class': name} | (own['classifier_params'] or {}))}"
        for name in own["classifier"].split("+")
    ]
    return in_words(members) + ", taken in turn" * (len(members) > 1)


def _columns(columns: Any) -> str:
    """Names or positions. An array of them is recorded only as a digest."""
    if isinstance(columns, str):
        return "a given list of features"
    named = (each if isinstance(each, str) else f"feature {each + 1}" for each in columns or ())
    return in_words(named) or "no given feature"


def _with_noun(numbers: str, noun: str) -> str:
    return f"{numbers} {noun}{'' if numbers == '1' else 's'}"
