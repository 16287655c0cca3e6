from functools import partial

from support import book, predict

from pamir_sql import cli, evaluate


def tuned(X_train, y_train, X_test, **params):
    return predict(X_train, y_train, X_test)


def test_the_leaderboard_shows_the_parameters_that_tell_a_cohorts_runs_apart(warehouse, capsys):
    long = "a long text " * 12
    runs = [
        ("trees", 30, {"depth": 3, "seed": 0, "$.loss": None}, "$.loss=None, depth=3"),
        ("trees", 30, {"depth": 5, "seed": 0, "$.loss": long}, f"$.loss={long}, depth=5"),
        ("linear", 30, {"seed": 0, "penalty": "l2"}, None),
        ("ridge", 30, {"penalty": "l1", "verbose": 0}, "penalty=l1"),
        ("lasso", 30, {"verbose": 0, "penalty": "l3"}, "penalty=l3"),
        ("plain", 30, {}, None),
        ("trees", 60, {"seed": 1}, None),
        ("trees", 60, {"seed": 1, "bins": 63}, "bins=63"),
    ]
    for name, lag, params, _ in runs:
        evaluate(partial(tuned, **params), book(), lag=lag, name=name, warehouse=warehouse)
    board = warehouse.leaderboard().sort("run_id")
    assert board["differing_params"].to_list() == [expected for *_, expected in runs]

    capsys.readouterr()
    assert cli.run(["leaderboard", "--warehouse", str(warehouse.path)]) == 0
    printed = capsys.readouterr().out
    assert "depth=5" in printed
    assert "seed" not in printed
    assert max(map(len, printed.splitlines())) <= 100
