import json
from datetime import date
from functools import partial

import polars as pl
import pytest
from analyses import lender
from analyses.calendar_runs import assert_same_results, telling
from scipy import special
from sklearn.metrics import roc_auc_score
from support import book, predict

from pamir_sql import cli, evaluate, evaluate_iid

pytestmark = pytest.mark.filterwarnings("ignore:.* has no AUC")

LOANS = lender.export(1)


def squashed(X_train, y_train, X_test):
    return special.expit(predict(X_train, y_train, X_test))


def mixed(X_train, y_train, X_test):
    return 0.75 * telling(X_train, y_train, X_test) + 0.25 * squashed(X_train, y_train, X_test)


@pytest.mark.parametrize(
    "protocol",
    [partial(evaluate, lag=30), partial(evaluate, lag=30, mode="arrival"), evaluate_iid],
    ids=["refresh", "arrival", "iid"],
)
def test_a_blend_equals_a_run_of_the_mixed_model_and_is_ranked_among_its_parents(memory, protocol):
    books = [book(), book(seed=1, name="other")]
    a, b, fresh = (protocol(m, books, warehouse=memory) for m in (telling, squashed, mixed))
    a, b = a["run_id"][0], b["run_id"][0]
    blend = memory.blend({a: 3, b: 1}, name="mix")
    run_id = blend["run_id"][0]
    assert_same_results(blend, fresh.drop("n_calls", "n_refits", strict=False))
    assert blend["n_calls"].to_list() == [0, 0]
    for view in ("committed", "arrival_scores"):
        query = f"select * exclude (run_id) from {view} where run_id = ? order by all"
        assert memory.sql(query, [run_id]).equals(memory.sql(query, [fresh["run_id"][0]]))
    board = memory.leaderboard().filter(pl.col("run_id").is_in([a, b, run_id]))
    assert (board["cohort"].n_unique(), board["rank"].count()) == (1, 3)
    parents = [{"run_id": a, "weight": 0.75}, {"run_id": b, "weight": 0.25}]
    assert memory.run(run_id)["parents"] == parents


def test_beside_an_import_the_development_sample_stays_unjudged(memory):
    cards, until = lender.as_book(LOANS), date(2020, 11, 30)
    run_id = evaluate(telling, cards, min_defaults=8, warehouse=memory)["run_id"].item()
    scored = LOANS.gather_every(2)
    options = {"score": "b", "id": "loan", "kind": "probability", "partial": True}
    memory.import_scores(scored, name="old", dataset=cards, trained_until=until, **options)
    blend = memory.blend([run_id, "old"], name="with old")
    both = memory.judged(run_id).join(scored, left_on="id", right_on="loan")
    both = both.filter(pl.col("opened") > until)
    assert blend["auc"].item() == pytest.approx(roc_auc_score(both["y"], both["score"] + both["b"]))
    assert memory.validate("with old")["coverage"].item() == pytest.approx(0.5, abs=0.01)
    assert memory.compare("with old", run_id)["n"].item() == len(both)


def test_runs_of_other_settings_give_their_arrival_scores(memory):
    run_ids = [
        evaluate(squashed, book(), lag=lag, warehouse=memory)["run_id"].item() for lag in (20, 70)
    ]
    memory.blend(run_ids, name="two lags")
    expected = memory.sql(
        "select pos, avg(score) as score from arrival_scores where list_contains(?, run_id) "
        "group by pos having count(*) = 2 order by pos",
        [run_ids],
    )
    assert memory.judged("two lags").select("pos", "score").sort("pos").equals(expected)


def test_a_blend_on_a_stored_book_is_judged_again_at_each_load(memory):
    def load(day):
        known = pl.when(pl.col("defaulted") <= day).then("defaulted")
        export = LOANS.filter(pl.col("opened") <= day).with_columns(
            defaulted=known, bad=known.is_not_null(), lost=known.is_not_null() * pl.col("lost")
        )
        memory.load(export, book="living", as_of=day, **lender.ROLES)
        return export

    export = load(date(2021, 3, 31))
    for name in "ab":
        memory.import_scores(export, name=name, score=name, dataset="living", kind="probability")
    before = memory.blend(["a", "b"], name="ab")["auc"].item()
    load(date(2021, 12, 31))
    [mature] = lender.judged(LOANS, date(2021, 12, 31), period=(None, date(2021, 3, 31))).values()
    expected = roc_auc_score(mature["y"], mature["a"] + mature["b"])
    assert memory.results("ab")["auc"].item() == pytest.approx(expected)
    assert memory.validate("ab", as_of="2021-03-31")["auc"].item() == pytest.approx(before)


def test_a_blend_outlives_its_parents_and_a_repeat_is_ranked_once(warehouse, capsys):
    for model in (telling, squashed):
        evaluate(model, book(), lag=30, warehouse=warehouse)
    first = warehouse.blend({"telling": 0.75, "squashed": 0.25}, name="mix")
    command = "blend telling=3 squashed --name mix --tag by=me --warehouse"
    assert cli.run([*command.split(), str(warehouse.path)]) == 0
    assert f"{first['auc'].item():.4f}" in capsys.readouterr().out
    assert warehouse.leaderboard().filter(model="mix")["rank"].count() == 1
    for parent in ("telling", "squashed"):
        warehouse.delete(parent)
    assert warehouse.validate("mix")["auc"].item() == pytest.approx(first["auc"].item())
    assert json.loads(warehouse.run("mix")["params"]) == {"telling": 0.75, "squashed": 0.25}
    with pytest.raises(ValueError, match="a blend has none"):
        warehouse.replay("mix")


def test_what_cannot_be_blended_is_refused_and_nothing_is_stored(memory):
    def ranks(X_train, y_train, X_test):
        return X_test["x"].rank(pct=True)

    def broken(X_train, y_train, X_test):
        return None if len(y_train) > 200 else squashed(X_train, y_train, X_test)

    def run(model, dataset=None):
        return evaluate(model, dataset or book(), lag=30, warehouse=memory)["run_id"].item()

    sound = run(telling)
    memory.import_scores(LOANS, name="risk", score="a", dataset="plain", target="bad")
    others = {
        "run from": run(predict),
        "of the kind risk": "risk",
        "read later loans": run(ranks),
        "failed refits": run(broken),
        "no dataset in common": run(squashed, book(seed=9)),
        "only with i.i.d.": evaluate_iid(squashed, book(), warehouse=memory)["run_id"].item(),
        "named twice": "telling",
        "two runs or more": sound,
    }
    for message, other in others.items():
        with pytest.raises(ValueError, match=message):
            memory.blend([sound, other], name="refused")
    for weight in (0, -1, float("nan"), "half"):
        with pytest.raises(ValueError, match="a number above 0"):
            memory.blend({sound: 1, "risk": weight}, name="refused")
    assert "refused" not in memory.runs()["model"]
