"""The top of a cohort: who leads, by how much, how surely, and on what."""

from pamir_sql.names import counted
from pamir_sql.report.benchmark.cohorts import Cohort, Rival
from pamir_sql.report.document import Light, Row, Tile, Tone, in_a_row, sentences
from pamir_sql.report.numbers import count, fixed, gap, p_value, signed


def scope(cohort: Cohort) -> str:
    run = cohort.runs[0]
    shorter = [
        f"{entry['dataset']} at lag {entry['lag_effective']}"
        for entry in run["entries"]
        if run["lag"] is not None and entry["lag_effective"] not in (None, run["lag"])
    ]
    return f"{cohort.name}; but {in_a_row(shorter)}" if shorter else cohort.name


def tags(cohort: Cohort) -> list[Light]:
    shown = []
    if cohort.runs[0]["is_synthetic"]:
        shown.append(Light("Synthetic data", "amber"))
    if cohort.leader and cohort.leader["is_benchmark"]:
        shown.append(Light("Full benchmark"))
    return shown


def headline(cohort: Cohort) -> str:
    leader, second = cohort.leader, cohort.runner_up
    if not leader:
        return "No run here can lead" if cohort.runs[0]["rank"] else "No run here can be ranked"
    if not second:
        only = "run that can lead" if len(cohort.runs) > 1 else "run"
        return f"{cohort.label(leader)} is the only {only} at these settings"
    names, lead = [cohort.label(leader), cohort.label(second.run)], second.mean["auc_diff"]
    if lead == 0:
        return f"{names[0]} and {names[1]} are level"
    ahead, behind = names if lead > 0 else reversed(names)
    return f"{ahead} leads {behind} by {gap(lead)} AUC{_noise(second.mean)}"


def lede(cohort: Cohort) -> str:
    leader, second = cohort.leader, cohort.runner_up
    readers = [cohort.label(r) for r in cohort.runs if r["rank"] and r["row_independent"] is False]
    passed_over = readers and f"{in_a_row(readers)} read later loans, and so cannot lead."
    if not leader:
        return passed_over or (
            "A rank needs a finished run with an AUC on every dataset. The table says what each "
            "run lacks."
        )
    if not second:
        return sentences("There is no lead to test.", passed_over)
    rival, on_arrival = cohort.label(second.run), leader["auc_arrival"]
    return sentences(
        len(second.datasets) > 1
        and f"{'Split by split' if leader['protocol'] == 'iid' else 'Dataset by dataset'}: "
        f"{tally(cohort, leader, second)}.",
        second.is_outsider
        and f"{rival} was imported. The two are compared on {second.datasets[0]['dataset']}, on "
        f"the loans that both scored{_on_arrival(second)}.",
        not second.is_outsider
        and on_arrival is not None
        and (second.run["auc_arrival"] or 0) > on_arrival
        and f"On the scores that loans had on arrival, {rival} is ahead.",
        passed_over,
        *(
            f"Against the imported scores of {cohort.label(other.run)} on "
            f"{other.datasets[0]['dataset']}{_on_arrival(other)}, {cohort.label(leader)} is "
            f"{gap(lead)} AUC {'behind' if lead < 0 else 'ahead'}{_noise(other.mean)}."
            for other in cohort.rivals
            if other.is_outsider
            and other is not second
            and (lead := other.mean["auc_diff"]) is not None
        ),
    )


def tally(cohort: Cohort, leader: Row, rival: Rival) -> str:
    verdicts = rival.verdicts
    results = [
        f"{cohort.label(run)} wins {verdicts[side] or 'none'}"
        for side, run in (("a", leader), ("b", rival.run))
    ]
    if verdicts["undecided"]:
        results.append(f"{verdicts['undecided']} undecided")
    return ", ".join(results)


def tiles(cohort: Cohort) -> list[Tile]:
    leader, second = cohort.leader, cohort.runner_up
    if not leader:
        return []
    judged = [cohort.figures.validation[leader["run_id"], name][0] for name in leader["datasets"]]
    n, n_defaults, n_arrival = (
        sum(row[key] or 0 for row in judged) for key in ("n", "n_defaults", "n_arrival")
    )
    is_split = leader["protocol"] == "iid"
    if leader["auc_arrival"] is not None:
        remark = f"{fixed(leader['auc_arrival'])} on arrival, on {count(n_arrival)} loans"
    else:
        remark = "mean over the splits" if is_split else "too few loans for an AUC on arrival"
    title = cohort.label(leader)
    if second and second.mean["auc_diff"] > 0:
        title = f"Leader: {title}"
    loans = f"{counted(n, 'loan')}, {counted(n_defaults, 'default')}"
    return [
        Tile(title, f"AUC {fixed(leader['auc'])}", remark),
        *(_lead_tiles(cohort.label(second.run), second.mean, is_split=is_split) if second else ()),
        Tile(
            "Datasets covered",
            f"{leader['n_scored']} of {leader['n_datasets']}",
            f"{loans} in the first split" if is_split else loans,
        ),
    ]


def _lead_tiles(rival: str, lead: Row, *, is_split: bool) -> list[Tile]:
    digits = 4 if 0 < abs(lead["auc_diff"]) < 0.001 else 3
    title, figure = f"Lead over {rival}", signed(lead["auc_diff"], digits)
    if lead["p_value"] is None:
        why = "the splits share loans, so their mean has no test"
        return [
            Tile(title, figure, "no interval"),
            Tile("How sure", "Not tested", why if is_split else "too few outcomes of one kind"),
        ]
    interval = f"{signed(lead['ci_low'], digits)} to {signed(lead['ci_high'], digits)}"
    verdicts: dict[str, tuple[str, Tone]] = {
        "a": ("Surely ahead", "green"),
        "b": ("Surely behind", "red"),
        "undecided": ("Undecided", "plain"),
    }
    words, tone = verdicts[lead["verdict"]]
    test = f"p {p_value(lead['p_value'], '=')}, paired on the same loans"
    return [Tile(title, figure, f"95% interval {interval}"), Tile("How sure", words, test, tone)]


def _noise(lead: Row) -> str:
    if lead["p_value"] is None:
        return ""
    return f", which is {'within' if lead['verdict'] == 'undecided' else 'more than'} noise"


def _on_arrival(rival: Rival) -> str:
    return " on arrival" if rival.mean["mode"] == "arrival" else ""
