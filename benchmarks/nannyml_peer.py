"""NannyML's monthly drift and AUC on a Parquet file. It runs in NannyML's own environment."""

import json
import sys
import time

import nannyml
import pandas as pd


def main(path: str, trained_until: str) -> None:
    loans = pd.read_parquet(path)
    loans["opened"] = pd.to_datetime(loans["opened"])
    subjects = ["pd", *(name for name in loans if name.startswith(("number_", "text_")))]
    is_reference = loans["opened"] <= trained_until
    reference, later = loans[is_reference], loans[~is_reference]
    monthly = {"timestamp_column_name": "opened", "chunk_period": "M"}
    calculators = {
        "drift": nannyml.UnivariateDriftCalculator(column_names=subjects, **monthly),
        "auc": nannyml.PerformanceCalculator(
            metrics=["roc_auc"],
            y_true="bad",
            y_pred_proba="pd",
            problem_type="classification_binary",
            **monthly,
        ),
    }
    seconds = {}
    for name, calculator in calculators.items():
        start = time.perf_counter()
        calculator.fit(reference).calculate(later)
        seconds[name] = time.perf_counter() - start
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
