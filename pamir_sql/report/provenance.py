"""Where the runs came from: settings, parameters, features, versions and failures.

Each run has the model that it is `shown_as`.
"""

import json

from pamir_sql.names import counted
from pamir_sql.report.document import Block, Column, Fold, Part, Row, Table, in_a_row
from pamir_sql.report.numbers import COUNT, day
from pamir_sql.report.reader import Reader, grouped

_ROWS_BEFORE_FOLD = 12
_LONGEST_ERROR = 500


def settings(runs: list[Row], title: str = "") -> Table:
    rows = [
        run
        | {
            "settings": _setting(run),
            "where": ", ".join(run["datasets"]) if len(run["datasets"]) > 1 else None,
            "started": f"{run['status']}, started {run['started_at']:%Y-%m-%d %H:%M} UTC",
            "notes": _as_pairs(run["tags"]),
        }
        for run in runs
    ]
    columns = [
        Column("Model", "shown_as", remark="role"),
        Column("Run", "run_id", remark="started"),
        Column("Settings", "settings", remark="where"),
        Column("Parameters that differ", "differing_params"),
        Column("Tags", "notes"),
    ]
    return Table("Runs", columns, rows, title=title, fold_after=_ROWS_BEFORE_FOLD)


def features(runs: list[Row]) -> list[Block]:
    """Of own books only. Runs that had the same columns share a row."""
    used = [
        {
            "name": run["shown_as"].label,
            "dataset": entry["dataset"],
            "features": ", ".join(entry["features"]),
            "trusted": ", ".join(entry["trusted"] or ()) or "none",
            "size": counted(len(entry["features"]), "feature"),
        }
        for run in runs
        for entry in run["entries"]
        if entry["kind"] == "own" and entry["features"] and run["protocol"] != "import"
    ]
    rows = _merged(used, "dataset", "features", "trusted")
    columns = [
        Column("Models", "names", remark="dataset"),
        Column("Features", "features", remark="size"),
        Column("Taken on trust", "trusted"),
    ]
    note = (
        "A feature that seems to have been recorded after the loan was made is refused, unless it "
        "is taken on trust."
    )
    return [Table("Features", columns, rows, title="What the models saw", note=note, fold_after=3)]


def versions(runs: list[Row]) -> list[Block]:
    listed = [
        {
            "name": run["shown_as"].label,
            "versions": ", ".join(map(" ".join, json.loads(run["versions"]).items())),
        }
        for run in runs
    ]
    libraries = [Column("Models", "names"), Column("Versions", "versions")]
    every = [
        run | {"all": _as_pairs(run["params"])}
        for run in runs
        if run["params"] or run["model_fingerprint"]
    ]
    parameters = [
        Column("Model", "shown_as"),
        Column("Fingerprint", "model_fingerprint"),
        Column("Parameters", "all"),
    ]
    blocks: list[Block] = [Table("Versions", libraries, _merged(listed, "versions"), "Libraries")]
    if every:
        table = Table("Parameters", parameters, every)
        blocks.append(Fold("All parameters", counted(len(every), "run"), [table]))
    return blocks


def failures(reader: Reader, runs: list[Row]) -> Part:
    names = {run["run_id"]: run["model"] for run in runs}
    rows = [
        row | {"model": names[row["run_id"]], "error": row["error"][:_LONGEST_ERROR]}
        for row in reader.ask("failures", run_ids=list(names))
    ]
    if not rows:
        return Part("Failures", "No model call failed, and no dataset failed to load.")
    columns = [
        Column("Model", "model", remark="run_id"),
        Column("Dataset", "dataset"),
        Column("Times", "times", COUNT),
        Column("First refit", "first_refit", COUNT),
        Column("Error", "error"),
    ]
    answer = "One failed call leaves a dataset with no figures, and its run with no rank."
    return Part("Failures", answer, [Table("Failures", columns, rows)])


def omissions(reader: Reader) -> Part:
    columns = [Column("Left out", "what"), Column("Why", "why")]
    rows = sorted(reader.omissions, key=lambda row: row["what"])
    table = Table("Left out", columns, rows, fold_after=_ROWS_BEFORE_FOLD)
    return Part("What this report could not show", blocks=[table])


def _setting(run: Row) -> str:
    setting = run["setting"] + (f" as {run['score_kind']}" if run["score_kind"] else "")
    if run["trained_until"]:
        setting += f", developed on the loans up to {day(run['trained_until'])}"
    return str(setting)


def _merged(rows: list[Row], *alike: str) -> list[Row]:
    return [
        group[0] | {"names": in_a_row(dict.fromkeys(row["name"] for row in group), limit=12)}
        for group in grouped(rows, *alike).values()
    ]


def _as_pairs(stored: str | None) -> str | None:
    pairs = [f"{name}={value}" for name, value in json.loads(stored or "{}").items()]
    return ", ".join(pairs) or None
