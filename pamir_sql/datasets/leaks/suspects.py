"""Gathering the signs against a book's features, and weighing them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from pamir_sql.datasets.dataset import Dataset
from pamir_sql.datasets.leaks.loans import Loans
from pamir_sql.datasets.leaks.markers import marker_signs
from pamir_sql.datasets.leaks.ratios import likely_ratios
from pamir_sql.datasets.leaks.separation import (
    EARLY,
    ENDED,
    FINAL,
    Separation,
    separation_signs,
    separations,
)
from pamir_sql.datasets.leaks.signs import Sign
from pamir_sql.datasets.leaks.term import by_term, find_term
from pamir_sql.datasets.leaks.timing import FOR_FEATURES, FOR_RATIOS, Timing, timing_signs, timings


def find_suspects(dataset: Dataset) -> dict[str, str]:
    """The evidence against each suspect feature. There is none unless some of it is decisive."""
    names, trusted = dataset.X.columns, set(dataset.trusted)
    if trusted.issuperset(names) or dataset.y.all() or not dataset.y.any():
        return {}
    book = Loans.of(dataset)
    sample = book.sample()
    final = separations(sample, FINAL)
    early = separations(sample, EARLY) if sample.has_late_defaults else final
    signs = [*separation_signs([*final, *early]), *marker_signs(book, sample)]

    def caught() -> set[str]:
        return {sign.feature for sign in signs if sign.decisive} - trusted

    # One leak can hide another by passing for the term or the amount lent, so look again without
    # those that were caught. Then a book is not refused anew once its suspects are dropped.
    known = None
    while known != caught():
        known = caught()
        signs += _signs_among_peers(sample.without(known), _by_order(final), _by_order(early))
    if not known:
        return {}
    evidence: dict[str, str] = {}
    for sign in sorted(signs, key=lambda sign: not sign.decisive):
        evidence.setdefault(sign.feature, sign.evidence)
    return {name: evidence[name] for name in names if name in evidence and name not in trusted}


def _by_order(found: Iterable[Separation]) -> dict[str, float]:
    return {each.feature: each.auc for each in found if not each.by_level}


def _signs_among_peers(
    loans: Loans, final_auc: Mapping[str, float], early_auc: Mapping[str, float]
) -> Iterator[Sign]:
    """The signs that show only between loans of like term and size."""
    term = find_term(loans, final_auc, early_auc)
    if term is not None:
        loans = by_term(loans, term)
    timing = timings(loans)
    yield from timing_signs(timing, FOR_FEATURES)

    involvement = {
        name: max(2 * abs(early_auc.get(name, 0.5) - 0.5), timing.get(name, Timing()).strength)
        for name in loans.features.columns
    }
    divisors, ratios = likely_ratios(loans, involvement)
    shares = loans.with_features(ratios)
    found = [*separations(shares, ENDED), *separations(shares, EARLY)]
    for sign in (*separation_signs(found), *timing_signs(timings(shares), FOR_RATIOS)):
        yield replace(sign, evidence=f"divided by {divisors[sign.feature]!r}, {sign.evidence}")
