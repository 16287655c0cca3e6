from types import SimpleNamespace

import numpy as np
import pytest
from support import book, predict

from pamir_sql import evaluate
from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner import progress
from pamir_sql.runner.forecast import Forecast


def growing(n):
    batches = [range(1000 * i, 1000 * (i + 1)) for i in range(1, n + 1)]
    return [
        Refit(index=i, train=range(rows.start), scored=rows, judged=rows, arrivals=rows)
        for i, rows in enumerate(batches)
    ]


@pytest.mark.parametrize("n_workers", [1, 4])
@pytest.mark.parametrize(("fixed", "per_row"), [(0.2, 0), (0, 1e-5), (0.2, 1e-5)])
def test_the_forecast_allows_for_refits_that_grow(fixed, per_row, n_workers):
    refits, rng = growing(200), np.random.default_rng(0)
    seconds = np.array([fixed + per_row * len(refit.train) for refit in refits])
    seconds *= rng.normal(1, 0.03, len(refits))
    seconds[0] += 2  # the model's imports
    forecast = Forecast({"book": refits})
    elapsed = 30 + np.maximum(seconds[0], seconds.cumsum() / n_workers)  # a slow start
    for i in range(50):
        forecast.learn("book", [Call(refits[i], seconds[i])], elapsed[i], is_last=False)
    left = forecast.seconds_left(elapsed[49])
    assert left == pytest.approx(seconds[50:].sum() / n_workers, rel=0.15)


@pytest.mark.parametrize(
    ("seconds_each", "spare_cores", "load", "is_advised"),
    [(2, 3, 1, True), (0.2, 3, 1, False), (2, 0, 1, False), (2, 3, 3.5, False)],
)
def test_a_slow_model_on_one_core_is_told_once_of_workers(
    monkeypatch, capsys, seconds_each, spare_cores, load, is_advised
):
    now = 0
    clock = SimpleNamespace(monotonic=lambda: now, process_time=lambda: now * load)
    monkeypatch.setattr(progress, "time", clock)
    refits = growing(63)
    shown = progress.Progress({"book": 63}, {"book": refits}, shown=True, spare_cores=spare_cores)
    for refit in refits:
        now += seconds_each
        shown.advance("book", [Call(refit, seconds_each)], is_last=refit is refits[-1])
    advice = [line for line in capsys.readouterr().err.splitlines() if "n_jobs" in line]
    assert advice == is_advised * [
        "The model is using one of 4 cores. n_jobs=-1 would save up to 0:01:30 of the 0:02:00 left."
    ]


def test_the_first_line_counts_what_is_left_to_do(capsys):
    progress.Progress({"a": 900, "b": 900}, {"a": growing(800), "b": growing(900)}, shown=True)
    assert capsys.readouterr().err == "1,700 refits to do on 2 datasets; 100 stored already\n"


def test_a_name_cannot_steer_the_terminal(memory, capsys):
    n = evaluate(predict, book(name="a\x1b[2J\nb"), lag=20, warehouse=memory)["n_refits"].item()
    assert capsys.readouterr().err == f"{n} refits to do\n'a\\x1b[2J\\nb': {n} of {n} refits\n"
