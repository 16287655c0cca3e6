"""Finding features that were probably recorded after the outcome."""

from collections.abc import Sequence

import numpy as np
import polars as pl

_LEAK_AUC = 0.99
# A sample picks the suspects, and all rows then judge them. Its AUC for a leak has a standard
# error under 0.005, or 0.015 for a feature that is seldom filled: far from the lower limit.
_SAMPLE_PER_CLASS = 500
_SUSPECT_AUC = 0.9
# Values count if this share of each class has one, and half of that is enough in the sample.
_FILLED = 0.1


def leaking(features: Sequence[pl.Series], labels: pl.Series) -> dict[str, float]:
    """The AUC of each feature that alone separates `labels`. Null labels are ignored."""
    if not features:
        return {}
    random = np.random.default_rng(0)
    classes = [(labels == label).arg_true().to_numpy() for label in (0, 1)]
    sample = np.concatenate(
        [random.choice(rows, min(len(rows), _SAMPLE_PER_CLASS), replace=False) for rows in classes]
    )
    rows = pl.Series(sample)
    sampled = [feature.gather(rows) for feature in features]
    suspects = _aucs(sampled, labels.gather(rows), _FILLED / 2)
    aucs: dict[str, float] = {}
    for feature in features:
        if suspects.get(feature.name, 0) > _SUSPECT_AUC:
            aucs |= _aucs([feature], labels, _FILLED)
    return {name: auc for name, auc in aucs.items() if auc > _LEAK_AUC}


def _aucs(features: Sequence[pl.Series], labels: pl.Series, filled: float) -> dict[str, float]:
    from pamir_sql import engine

    numbers = (
        (feature.rank("dense") if feature.dtype == pl.String else feature).cast(pl.Float64)
        for feature in features
    )
    cells = pl.DataFrame(
        {
            "feature": np.arange(len(features), dtype=np.int32).repeat(len(labels)),
            "is_text": np.repeat([each.dtype == pl.String for each in features], len(labels)),
            "value": pl.concat(numbers, rechunk=True),
            "y": pl.concat([labels] * len(features), rechunk=True),
        }
    )
    with engine.scratch() as connection:
        connection.register("feature_cells", cells)
        readings = engine.rows(connection, engine.statement("datasets/feature_aucs"))
    # The best reading comes last, and so stands.
    return {features[i].name: auc for i, auc, share in readings if share >= filled}
