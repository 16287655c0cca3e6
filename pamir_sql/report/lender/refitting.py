"""Part 4: how often to refit. The cadences, and how a model ages."""

from itertools import takewhile

from pamir_sql.report.document import (
    WHISKER,
    Block,
    Column,
    Part,
    Row,
    Styled,
    Table,
    sentences,
    whiskers,
)
from pamir_sql.report.lender.contest import Contest
from pamir_sql.report.lender.periods import cadence_in_words
from pamir_sql.report.numbers import COUNT, FIGURE, LEAD, MONTH, gap
from pamir_sql.report.reader import grouped

_TITLE = "How often to refit"
_MOST_WINDOWS = 7


def part(contest: Contest) -> Part:
    in_order = [run_id for run_id in contest.models if run_id not in contest.set_aside]
    plans = grouped(contest.reader.ask("lender/refitted", run_ids=in_order), "run_id")
    run = next((contest.runs[run_id] for run_id in in_order if run_id in plans), None)
    if not run or not contest.champion:
        return Part(
            _TITLE,
            "This needs a model that was refitted on a calendar, with the scores of every refit "
            "kept, and there is none here.",
        )
    cells = contest.attempt(
        "The decay",
        "decay",
        run_id=run["run_id"],
        champion=contest.champion["run_id"],
        data_key=run["data_key"],
        months=_window_months(contest),
    )
    blocks: list[Block] = [_decay(contest, run, [cell for cell in cells if cell["window_start"]])]
    if contest.book["is_wound_back"]:
        answer = (
            "Cadences are compared on the latest outcomes only, so not in an earlier day's pack."
        )
        return Part(_TITLE, answer, blocks)
    [plan] = plans[run["run_id"]]
    cadences = contest.reader.attempt(
        f"The cadences of {run['model']}",
        "lender/cadences",
        dataset=run["entry"]["dataset"],
        run_id=run["run_id"],
        cadences=plan["cadences"],
    )
    champion = [
        cell | {"model": contest.models[contest.champion["run_id"]], "cadence": "as in use"}
        for cell in cells
        if not cell["window_start"]
    ]
    blocks.insert(0, _cadences(contest, run, cadences, champion))
    return Part(_TITLE, _answer(contest.label(run), cadences), blocks)


def _window_months(contest: Contest) -> int:
    n_months = contest.book["n_months"]
    if n_months > 60:
        return 12
    return 6 if n_months > 36 else 3


def _cadence(row: Row) -> str:
    return cadence_in_words(row["refit_every"])


def _answer(model: str, cadences: list[Row]) -> str:
    if not cadences or any(row["lead_high"] is None for row in cadences):
        return "The cadences could not be compared on these loans."
    own, *rarer = cadences
    harmless = list(takewhile(lambda row: row["lead_high"] >= 0, rarer))
    if len(harmless) == len(rarer):
        return (
            f"Refitting {model} {_cadence(own)} shows no gain over never refitting it, beyond what "
            "could be luck."
        )
    costly = rarer[len(harmless)]
    rarely = "Never refitting it" if costly is rarer[-1] else f"Refitting it {_cadence(costly)}"
    return sentences(
        f"Refit {model} {_cadence(harmless[-1])} or sooner: that shows no loss against "
        f"{_cadence(own)}, beyond what could be luck."
        if harmless
        else f"Refit {model} {_cadence(own)}.",
        f"{rarely} costs {gap(costly['lead'])} Gini.",
    )


def _cadences(contest: Contest, run: Row, cadences: list[Row], champion: list[Row]) -> Table:
    model = contest.models[run["run_id"]]
    rows = [row | {"model": model, "cadence": _cadence(row)} for row in cadences]
    if rows:
        rows[0] |= dict.fromkeys(("lead", "lead_low", "lead_high"))
        rows += champion
    colours = [row["model"].colour for row in rows]
    columns = [
        Column("Score", "model"),
        Column("Refitted", "cadence"),
        Column("Fits", "n_refits", COUNT),
        Column("Loans", "n", COUNT),
        Column("Gini", "gini", FIGURE, is_main=True),
        Column("Change", "lead", LEAD),
        Column("95% interval", "lead_low", LEAD, upper="lead_high"),
        WHISKER,
    ]
    return Table(
        "Cadences",
        columns,
        whiskers(rows, ("lead", "lead_low", "lead_high"), colours, around_zero=True),
        note="Each change is against the first row, on the same loans.",
    )


def _decay(contest: Contest, run: Row, cells: list[Row]) -> Table:
    windows = sorted(grouped(cells, "window_start"))[-_MOST_WINDOWS:]
    cells = [cell for cell in cells if cell["window_start"] in windows and cell["gini"] is not None]
    ginis = [cell["gini"] for cell in cells]
    low, high = min(ginis, default=0), max(ginis, default=0)
    rows = [
        {"fitted": Styled(fitted, MONTH) if fitted else contest.models[contest.pair["champion"]]}
        | {
            str(cell["window_start"]): Styled(
                cell["gini"], FIGURE, shade=(cell["gini"] - low) / (high - low or 1)
            )
            for cell in row
        }
        for fitted, row in grouped(cells, "refit_date").items()
    ]
    columns = [Column(MONTH.text(start), str(start), FIGURE) for start in windows]
    return Table(
        "Decay",
        [Column("Fitted in", "fitted"), *columns],
        rows,
        title=f"How {contest.label(run)} ages",
        note=f"The Gini of each fit on the loans of the {_window_months(contest)} months from each "
        "date. Along a row the model grows older; down a column the same loans get a newer one. A "
        "stronger tint is better.",
        is_matrix=True,
    )
