"""Part 5: what it all rests on."""

from pamir_sql.names import counted
from pamir_sql.report import provenance
from pamir_sql.report.document import Block, Column, Part, Row, Styled, Table, in_a_row, sentences
from pamir_sql.report.lender.contest import Contest
from pamir_sql.report.lender.periods import in_words
from pamir_sql.report.numbers import COUNT, DAY, TEXT, day


def scope(contest: Contest) -> str:
    book = contest.book
    facts = [
        contest.name,
        counted(book["n_loans"], "loan"),
        book["as_of"] and f"as of {day(book['as_of'])}",
        book["horizon"] and f"default within {in_words(book['horizon'])}",
    ]
    return " · ".join(filter(None, facts))


def part(contest: Contest) -> Part:
    runs = [_described(contest, contest.runs[run_id]) for run_id in contest.models]
    trusted = dict.fromkeys(name for run in runs for name in run["entry"]["trusted"] or ())
    answer = sentences(
        "Every figure uses the score that a loan had when it was made, and no later one.",
        trusted and f"It was taken on trust that {in_a_row(trusted)} could be known at that time.",
        contest.is_backtest
        and "This is a backtest: some runs were made after the day that is shown, and are judged "
        "on the loans and outcomes known on that day.",
    )
    blocks: list[Block] = [
        _book(contest),
        provenance.settings(runs, title="The runs"),
        *provenance.features(runs),
        *provenance.versions(runs),
    ]
    return Part("What it rests on", answer, blocks)


def _described(contest: Contest, run: Row) -> Row:
    if why := contest.set_aside.get(run["run_id"]):
        role = f"Set aside: {why}"
    else:
        role = "Champion" if run is contest.champion and contest.has_champion else "Challenger"
    return run | {
        "shown_as": contest.models[run["run_id"]],
        "role": role,
        "entries": [run["entry"]],
    }


def _book(contest: Contest) -> Table:
    book = contest.book
    facts = [
        ("Known as of", book["as_of"], DAY),
        ("Outcomes complete up to", book["outcomes_until"], DAY),
        ("A default counts within", book["horizon"] and in_words(book["horizon"]), TEXT),
        ("First loan", book["first_loan"], DAY),
        ("Last loan", book["last_loan"], DAY),
        ("Rows left out when the book was read", book["n_left_out"], COUNT),
        ("Loans in the book", book["n_loans"], COUNT),
    ]
    if champion := contest.champion:
        name, n_judged = contest.label(champion), contest.scores[champion["run_id"]]["n"] or 0
        [left_out] = contest.ask(
            "left_out",
            champion=champion["run_id"],
            dataset=champion["entry"]["dataset"],
            n_judged=n_judged,
        )
        facts += [
            ("Of those, too young to have an outcome", left_out["n_young"], COUNT),
            (f"Of those, used to develop {name}", left_out["n_in_sample"], COUNT),
            (f"Of those, not scored by {name}", left_out["n_unscored"], COUNT),
            (f"Of those, judged for {name}", n_judged, COUNT),
        ]
    rows = [
        {"fact": fact, "value": Styled(value, style)}
        for fact, value, style in facts
        if value is not None
    ]
    columns = [Column("The book", "fact"), Column(contest.name, "value", COUNT)]
    return Table("The book", columns, rows, is_matrix=True)
