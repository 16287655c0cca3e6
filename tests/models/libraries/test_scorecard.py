import re
from pathlib import Path

import pytest
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from text_book import GRADES, TRAIN, scores_of, text_book

PAGE = Path(__file__).parents[3] / "docs" / "models.md"


@pytest.mark.parametrize("categories", [{}, {"grade": GRADES}])
def test_a_scorecard_works_as_it_is(categories):
    dataset = text_book(categories)
    table = dataset.X.to_pandas()
    scorecard = Scorecard(BinningProcess(["grade", "x", "purpose"]), LogisticRegression())
    ours = scores_of(scorecard, dataset)
    expected = scorecard.fit(table[:400], dataset.y[TRAIN]).predict_proba(table[400:])[:, 1]
    assert ours == pytest.approx(expected)


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    """They are fenced as `py`, so that the tests without these libraries pass over them."""
    monkeypatch.setenv("PAMIR_SQL_WAREHOUSE", str(tmp_path / "pamir.duckdb"))
    examples = re.findall(r"^```py\n(.*?)^```$", PAGE.read_text(), re.MULTILINE | re.DOTALL)
    assert any("Scorecard" in example for example in examples)
    for example in examples:
        namespace = {"__name__": "example"}
        exec(example, namespace)
        assert namespace["results"]["auc"].item() > 0.6
