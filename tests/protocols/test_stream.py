import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from support import book, naive_stream, predict, reportable_auc

from pamir_sql import evaluate, evaluate_iid_one, evaluate_one

pytestmark = pytest.mark.filterwarnings("ignore:.* has no AUC")


@settings(max_examples=60)
@given(
    opening=st.lists(st.integers(0, 1), max_size=12),
    n=st.integers(1, 120),
    rate=st.sampled_from([0.1, 0.3, 0.8]),
    seed=st.integers(0, 1000),
    lag=st.integers(0, 30),
    k_refit=st.integers(1, 8),
    min_defaults=st.integers(1, 5),
    mode=st.sampled_from(["refresh", "arrival"]),
    keep=st.sampled_from(["all", "committed"]),
)
def test_calls_and_aucs_equal_the_naive_loop(memory, opening, n, rate, seed, keep, **options):
    dataset = book(y=[*opening, *(np.random.default_rng(seed).random(n) < rate)], seed=seed)
    calls = {}

    def spy(X_train, y_train, X_test):
        e = len(X_train)
        assert X_train["row"].tolist() == X_train.index.tolist() == list(range(e))
        assert y_train.tolist() == dataset.y[:e].tolist()
        assert X_test["row"].tolist() == X_test.index.tolist()
        calls.setdefault(e, X_test["row"].tolist())  # a second call is the independence probe
        return predict(X_train, y_train, X_test)

    results = evaluate(spy, dataset, warehouse=memory, keep=keep, on_error="raise", **options)
    expected_calls, aucs = naive_stream(predict, dataset, **options)
    assert list(calls.items()) == expected_calls
    result = results.row(0, named=True)
    assert result["n_calls"] == result["n_refits"] == len(expected_calls)
    assert {name: result[name] for name in aucs} == pytest.approx(aucs, abs=1e-12)
    assert result["status"] == ("too_short" if aucs["auc"] is None else "scored")
    assert memory.sql("from leakage_audit where run_id = ?", [result["run_id"]]).is_empty()


@pytest.mark.parametrize(
    ("mode", "refits"), [("refresh", [0, 0, 1, 2, 2, 2]), ("arrival", [0, 0, 1, 2])]
)
def test_the_eight_row_timeline(memory, mode, refits):
    dataset = book(y=[1, 0, 0, 1, 1, 0, 1, 0])
    row = evaluate_one(
        predict, dataset, lag=2, k_refit=1, min_defaults=1, mode=mode, warehouse=memory
    )
    assert [point["resolved_n"] for point in row["refit_points"]] == [2, 4, 5]
    assert [point["pos"] for point in row["refit_points"]] == [4, 6, 7]
    committed = memory.sql("from committed where run_id = ? order by pos", [row["run_id"]])
    assert committed["refit"].to_list() == refits
    assert committed["resolved"].to_list() == [True] * (len(refits) - 2) + [False] * 2


@pytest.mark.parametrize("mode", ["refresh", "arrival"])
def test_the_curve_and_the_budgets_equal_scikit_learn(memory, mode):
    row = evaluate_one(predict, book(1200), lag=40, mode=mode, warehouse=memory)
    scores = memory.sql("from committed where run_id = ?", [row["run_id"]]).to_pandas()
    for point in row["refit_points"]:
        known = scores[scores.pos < point["resolved_n"]]
        assert point["cum_auc"] == pytest.approx(reportable_auc(known.y, known.score), abs=1e-12)
    budgets = memory.sql("from auc_by_budget where run_id = ? order by budget", [row["run_id"]])
    assert budgets["budget"].to_list() == [0, 100, 300, 1000]
    for low, high, auc in zip(
        budgets["budget"], [100, 300, 1000, 3000], budgets["auc"], strict=True
    ):
        part = scores[(scores.train_n >= low) & (scores.train_n < high)]
        assert auc == pytest.approx(roc_auc_score(part.y, part.score), abs=1e-12)


def test_iid_splits_equal_the_naive_ones(memory):
    dataset = book(301)
    X, y, expected = dataset.X.to_pandas(), dataset.y, []
    for seed in range(42, 45):
        train, test = np.split(np.random.RandomState(seed).permutation(301), [180])
        expected.append(roc_auc_score(y[test], predict(X.iloc[train], y[train], X.iloc[test])))
    row = evaluate_iid_one(predict, dataset, train_frac=0.6, n_seeds=3, warehouse=memory)
    assert row["aucs"] == pytest.approx(expected, abs=1e-12)
    assert row["auc"] == row["auc_mean"] == pytest.approx(np.mean(expected), abs=1e-12)
    assert row["auc_std"] == pytest.approx(np.std(expected), abs=1e-12)
    last = memory.sql("from committed where run_id = ? and split = 2", [row["run_id"]])
    assert sorted(last["pos"]) == sorted(test)


def test_the_result_columns(memory):
    both = {"run_id", "model", "dataset", "n_rows", "n_defaults", "DR", "max_n", "n_calls"}
    both |= {"n_failures", "fleet_size", "status", "auc", "errors"}
    streaming = {"mode", "lag", "lag_effective", "k_refit", "min_defaults", "n_refits", "n_scored"}
    streaming |= {"row_independent", "auc_arrival", "auc_final", "refit_points"}
    iid = {"train_frac", "n_seeds", "auc_mean", "auc_std", "aucs"}
    row = evaluate_one(predict, book(), lag=20, warehouse=memory)
    assert row.keys() & (both | streaming | iid) == both | streaming
    assert row["DR"] == book().y.mean()
    row = evaluate_iid_one(predict, book(), warehouse=memory)
    assert row.keys() & (both | streaming | iid) == both | iid


def test_an_iid_result_needs_an_auc_on_every_split(memory):
    row = evaluate_iid_one(predict, book(y=[1] * 9 + [0] * 60), warehouse=memory)
    assert None in row["aucs"]
    assert any(row["aucs"])
    assert (row["status"], row["auc"], row["auc_std"]) == ("too_short", None, None)


def test_an_own_book_keeps_its_lag_and_says_why_it_is_too_short(memory):
    with pytest.warns(UserWarning, match="400 rows resolve no label at a lag of 1,000"):
        row = evaluate_one(predict, book(), warehouse=memory)
    assert (row["status"], row["lag_effective"], row["n_calls"]) == ("too_short", 1000, 0)
    assert evaluate_one(predict, book(), max_lag_frac=0.2, warehouse=memory)["lag_effective"] == 80


def test_an_own_book_is_cut_only_on_request(memory):
    options = {"k_refit": 5000, "warehouse": memory}
    assert evaluate_one(predict, book(20_500), **options)["n_rows"] == 20_500
    assert evaluate_one(predict, book(20_500), max_n=3000, **options)["n_rows"] == 3000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lag": -1}, "lag must be a whole number of at least 0"),
        ({"lag": 10**20}, "lag must be at most"),
        ({"lag": 1.5}, "lag must be"),
        ({"lag": "soon"}, "lag must be a duration"),
        ({"lag": "12mo", "mode": "refresh"}, "mode must be 'arrival'"),
        ({"k_refit": 0}, "k_refit must be"),
        ({"k_refit": True}, "k_refit must be"),
        ({"min_defaults": 0}, "min_defaults must be"),
        ({"max_n": "all"}, "max_n must be"),
        ({"max_lag_frac": 2}, "max_lag_frac must be"),
        ({"mode": "fresh"}, "'refresh', 'arrival'"),
        ({"on_error": "skip"}, "'warn', 'ignore', 'raise'"),
        ({"keep": "none"}, "'all', 'committed'"),
        ({"frame": "arrow"}, "'pandas', 'polars', 'numpy'"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"client": "tcp://somewhere"}, "client must be"),
        ({"name": ""}, "name must be"),
        ({"resume": 1}, "resume must be"),
        ({"datasets": []}, "must not be empty"),
        ({"datasets": ["sba", "sba"]}, "repeats sba"),
        ({"datasets": "taiwain"}, "taiwan"),
        ({"datasets": book().X}, "Dataset.from_frame"),
        ({"model": "xgboost"}, "model must be 'logistic', 'gbdt'"),
        ({"model": lambda X: X}, "predict_fn"),
        ({"datasets": book(150_000), "k_refit": 1}, "would store .* keep='committed'"),
    ],
)
def test_a_bad_option_is_named_and_writes_nothing(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(
            **{"model": predict, "datasets": book(), **options}, warehouse=tmp_path / "w.duckdb"
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [{"train_frac": 1}, {"train_frac": 0}, {"n_seeds": 0}])
def test_a_bad_iid_option_is_named(memory, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        evaluate_iid_one(predict, book(), warehouse=memory, **options)


def test_progress_goes_to_stderr_on_request(memory, capsys):
    evaluate(predict, book(), lag=20, warehouse=memory, verbose=False)
    assert capsys.readouterr() == ("", "")
    n = evaluate(predict, book(), lag=20, warehouse=memory)["n_refits"].item()
    assert capsys.readouterr() == ("", f"{n} refits to do\nbook: {n} of {n} refits\n")
