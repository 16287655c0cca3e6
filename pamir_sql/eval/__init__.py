"""Out-of-sample metrics over a frame, Parquet files or stored runs, computed by SQL."""

from pamir_sql.eval.reshaping import RESERVED, structs, unpack
from pamir_sql.eval.scoring import auc, compare_specs, metrics, rolling_metrics
from pamir_sql.eval.sequential import seqtest
from pamir_sql.eval.summing import SUM_FIELDS, from_sums, merge_sums, sums

__all__ = [
    "RESERVED",
    "SUM_FIELDS",
    "auc",
    "compare_specs",
    "from_sums",
    "merge_sums",
    "metrics",
    "rolling_metrics",
    "seqtest",
    "structs",
    "sums",
    "unpack",
]
