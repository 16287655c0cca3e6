import warnings
from contextlib import suppress

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support import book, predict

from pamir_sql import (
    Dataset,
    demo_book,
    encode_features,
    evaluate,
    evaluate_one,
    fleet_summary,
    gbdt_baseline,
    logistic_baseline,
)


@pytest.fixture
def run(memory):
    def run(model, dataset=None, **options):
        return evaluate_one(model, dataset or book(), warehouse=memory, **{"lag": 20, **options})

    return run


def test_the_forms_of_one_model_agree(run):
    def predict_fn(X_train, y_train, X_test):
        return LogisticRegression().fit(X_train, y_train).predict_proba(X_test)[:, 1]

    def fit_fn(X_train, y_train, max_iter=100):
        model = LogisticRegression(max_iter=max_iter).fit(X_train, y_train)
        return lambda X: model.predict_proba(X)[:, 1]

    estimator = LogisticRegression()
    rows = [run(model) for model in (predict_fn, fit_fn, estimator)]
    assert [row["model"] for row in rows] == ["predict_fn", "fit_fn", "LogisticRegression"]
    assert rows[0]["auc"] == rows[1]["auc"] == rows[2]["auc"] > 0.55
    assert not hasattr(estimator, "coef_")


def test_less_usual_forms(run):
    class Framed(LogisticRegression):
        def predict_proba(self, X):
            return pd.DataFrame(super().predict_proba(X))

    class Config:
        def __getattr__(self, name):
            return {"column": "x"}[name]

    class Scorer:
        def get_params(self):
            return {}

        def __call__(self, X_train, y_train, X_test=None):
            return X_test[config.column] if config else later

    config = Config()
    assert run(Framed())["auc"] == run(LogisticRegression())["auc"]
    assert run(Scorer())["auc"] == run(lambda X, y, T: T["x"] if config else later)["auc"]
    later = None


@pytest.mark.parametrize(
    "extra", [{"flag": pl.col("x") > 0}, {"text": pl.col("x").cast(pl.String)}]
)
def test_a_baseline_takes_numpy_rows_too(run, extra):
    dataset = Dataset("mixed", book().X.with_columns(**extra), book().y)

    def on_arrays(X_train, y_train, X_test):
        assert X_train.dtype == (float if "flag" in extra else object)
        return logistic_baseline(X_train, y_train, X_test)

    assert run(on_arrays, dataset, frame="numpy")["auc"] == run("logistic", dataset)["auc"]


def test_an_estimator_without_probabilities_gives_its_decision_function(run):
    def margins(X_train, y_train, X_test):
        return LinearSVC().fit(X_train, y_train).decision_function(X_test)

    assert run(LinearSVC())["auc"] == run(margins)["auc"]


@pytest.mark.parametrize(
    ("frame", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame), ("numpy", np.ndarray)]
)
def test_the_frame_is_of_the_kind_asked_for(run, frame, kind):
    def first_column(X_train, y_train, X_test):
        assert type(X_train) is type(X_test) is kind
        return np.asarray(X_test)[:, 0]

    assert run(first_column, frame=frame)["auc"] == run(lambda X, y, T: T["x"])["auc"]


def naive_codes(train, test):
    train, test = train.copy(), test.copy()
    for name in train.select_dtypes("str"):
        ranks = {value: rank for rank, value in enumerate(sorted(train[name].dropna().unique()))}
        for part in (train, test):
            part[name] = [-1 if pd.isna(value) else ranks.get(value, -2) for value in part[name]]
    return train.astype(float), test.astype(float)


@pytest.mark.parametrize("train_n", [60, 900])
def test_the_baselines_equal_scikit_learn(train_n):
    dataset = demo_book(1200, seed=3)
    X = dataset.X.to_pandas().assign(constant=0.1, late=[None] * 950 + [1.0] * 250)
    X = X.assign(late=X.late.astype(float), town=pd.Series([f"t{i % 97}" for i in range(1200)]))
    y = dataset.y[:train_n]
    train, test = naive_codes(X[:train_n], X[train_n:])
    pd.testing.assert_frame_equal(encode_features(X[:train_n], X[train_n:])[1], test)

    logistic = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        StandardScaler(),
        LogisticRegression(max_iter=1000),
    )
    expected = logistic.fit(train, y).predict_proba(test)[:, 1]
    assert logistic_baseline(X[:train_n], y, X[train_n:]) == pytest.approx(expected, abs=1e-8)

    varying = [name for name in train if train[name].nunique() > 1]
    gbdt = HistGradientBoostingClassifier(max_iter=150, learning_rate=0.1, random_state=42)
    expected = gbdt.fit(train[varying], y).predict_proba(test[varying])[:, 1]
    assert gbdt_baseline(X[:train_n], y, X[train_n:]).tolist() == expected.tolist()


def test_a_baseline_by_name_equals_its_function_and_sees_no_later_level(run):
    dataset = demo_book(1500, seed=1)
    towns = pl.Series("town", [f"t{i * 7 % (1 + i // 10)}" for i in range(1500)])
    dataset = Dataset("towns", dataset.X.with_columns(towns), dataset.y)
    by_function = run(lambda *split: logistic_baseline(*split), dataset)
    assert run("logistic", dataset)["auc"] == pytest.approx(by_function["auc"], abs=1e-12)


@pytest.mark.parametrize("frame", ["pandas", "polars", "numpy"])
def test_no_unresolved_label_can_be_reached(run, frame):
    def peek(X_train, y_train, X_test):
        assert y_train.base is None
        return np.zeros(len(X_test))

    assert run(peek, frame=frame, on_error="raise")["auc"] == 0.5


def through_pandas(X):
    X.iloc[:, :] = 0
    X["new"] = 1


def through_the_array(X):
    with suppress(ValueError):
        values = X["x"].to_numpy()
        values.flags.writeable = True
        values[:] = 0
    with suppress(ValueError):
        X["x"].array[:] = 0


def through_scikit_learn(X):
    StandardScaler(copy=False).fit_transform(X[["x"]])


@pytest.mark.parametrize("mode", ["refresh", "arrival"])
@pytest.mark.parametrize("overwrite", [through_pandas, through_the_array, through_scikit_learn])
def test_writing_into_the_arguments_changes_nothing_later(run, overwrite, mode):
    def vandal(X_train, y_train, X_test):
        scores = predict(X_train, y_train, X_test)
        y_train[:] = 0
        overwrite(X_train)
        overwrite(X_test)
        return scores

    row = run(vandal, mode=mode, on_error="raise")
    assert row["auc"] == run(predict, mode=mode)["auc"]
    assert row["row_independent"] is not False


def test_a_reused_output_buffer_is_copied(run):
    buffer = np.zeros(400)

    def reusing(X_train, y_train, X_test):
        buffer[: len(X_test)] = predict(X_train, y_train, X_test)
        return buffer[: len(X_test)]

    assert run(reusing)["auc"] == run(predict)["auc"]


@pytest.mark.parametrize(
    "reshape",
    [
        lambda s, X: s[:, None],
        lambda s, X: s.tolist(),
        lambda s, X: pl.Series(s),
        lambda s, X: pd.Series(s),
        lambda s, X: pd.Series(s, X.index).sort_values(),
        lambda s, X: pd.DataFrame({"p": s}, X.index).sort_values("p"),
        lambda s, X: pd.Series(s, X.index, dtype="Float64"),
    ],
)
def test_scores_may_come_in_any_shape_that_is_clear(run, reshape):
    assert run(lambda X, y, T: reshape(predict(X, y, T), T))["auc"] == run(predict)["auc"]


def test_infinities_rank_like_numbers(run):
    def extreme(limit):
        return lambda X, y, T: np.where(T["x"] > 1, limit, np.where(T["x"] < -1, -limit, T["x"]))

    assert run(extreme(np.inf))["auc"] == run(extreme(99.0))["auc"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: np.where(s > 2, np.nan, s), "NaN or null"),
        (lambda s: np.ma.masked_greater(s, 2), "NaN or null"),
        (lambda s: [None, *s[1:]], "null or not numbers"),
        (lambda s: s.astype(str), "not numbers"),
        (lambda s: s + 1j, "not numbers"),
        (lambda s: s[1:], "shape"),
        (lambda s: 0.5, "shape"),
        (lambda s: None, "returned None"),
        (lambda s: np.c_[1 - s, s], "return column 1"),
        (lambda s: exit(3), "SystemExit: 3"),
    ],
)
def test_unusable_scores_are_a_failure(run, spoil, message):
    row = run(lambda *split: spoil(predict(*split)), on_error="ignore")
    assert (row["status"], row["auc"], row["auc_final"]) == ("failed", None, None)
    assert message in row["errors"][0]


def fails_once(X_train, y_train, X_test):
    if y_train.sum() == 23:
        raise KeyError("hard")
    return predict(X_train, y_train, X_test)


def test_one_failed_call_leaves_no_auc_of_any_kind(run, memory):
    row = run(fails_once, on_error="ignore")
    assert (row["n_failures"], row["n_calls"]) == (1, run(predict)["n_calls"])
    assert row["errors"] == ["KeyError: 'hard'"]
    assert [row[name] for name in ("auc", "auc_se", "auc_arrival", "auc_final")] == [None] * 4
    assert {point["cum_auc"] for point in row["refit_points"]} == {None}
    assert memory.sql("from auc_by_budget where run_id = ?", [row["run_id"]]).is_empty()
    assert fleet_summary(memory.results(row["run_id"]))["auc_mean"] is None


@pytest.mark.parametrize(("on_error", "n_warnings"), [("warn", 2), ("ignore", 0)])
def test_a_failure_warns_once_per_dataset(memory, on_error, n_warnings):
    books = [book(name="a"), book(name="b")]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        evaluate(lambda X, y, T: 1 / 0, books, lag=20, on_error=on_error, warehouse=memory)
    assert ["ZeroDivisionError" in str(w.message) for w in caught] == [True] * n_warnings


def test_an_estimator_that_cannot_take_text_gets_a_hint(run):
    with pytest.warns(UserWarning, match="encode_features"):
        run(LogisticRegression(), demo_book(300))


def test_an_estimator_sees_one_core(run):
    class Greedy(LogisticRegression):
        def fit(self, X, y):
            assert joblib.cpu_count() == 1
            return super().fit(X, y)

    cores = joblib.cpu_count()
    assert run(Greedy(), on_error="raise")["status"] == "scored"
    assert joblib.cpu_count() == cores


def test_raise_stores_the_failure_first(run, memory):
    with pytest.raises(KeyError, match="hard"):
        run(fails_once, on_error="raise", name="raiser")
    stored = memory.sql(
        "from runs join refits using (run_id) where model = 'raiser' order by refit"
    )
    assert stored["ok"].to_list() == [True, True, False]
    assert set(stored["status"]) == {"interrupted"}


def test_a_table_that_cannot_be_loaded_follows_on_error(run):
    with pytest.warns(UserWarning, match="gmsc has no AUC"):
        row = run("logistic", "gmsc")
    assert (row["status"], row["n_rows"]) == ("unavailable", None)
    assert "cs-training.csv" in row["errors"][0]
    with pytest.raises(Exception, match=r"cs-training\.csv"):
        run("logistic", "gmsc", on_error="raise")


@pytest.mark.parametrize(
    ("model", "verdict"),
    [
        (predict, True),
        (lambda X, y, T: predict(X, y, T).astype("f4") * (1 + 1e-7 * (len(T) % 2)), True),
        (lambda X, y, T: T["x"].rank(pct=True), False),
        (lambda X, y, T: T["x"] - T["x"].mean(), False),
        (lambda X, y, T: np.random.default_rng().random(len(T)), None),
    ],
)
def test_arrival_mode_finds_scores_that_depend_on_their_batch(run, memory, model, verdict):
    row = run(model, mode="arrival")
    assert (row["row_independent"], row["n_calls"]) == (verdict, row["n_refits"])
    entry = memory.sql("from leaderboard where run_id = ?", [row["run_id"]]).row(0, named=True)
    assert (entry["rank"] is None) == (entry["auc"] is None) == (verdict is False)
    assert run(model)["row_independent"] is verdict
