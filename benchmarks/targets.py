"""Each target, with the figure that it is judged on."""

from dataclasses import dataclass

# What an outsider does, and the seconds allowed until the alert and until the restore.
EXPOSURES = {
    "policy": ("Attaches AdministratorAccess", 5, 60),
    "policy_in_traffic": ("The same, while a pipeline assigns every 20 s", 5, 60),
    "assignment": ("Assigns a user to an administrator set that has only a baseline", 5, None),
    "audience_added": ("Adds an audience, where unclaimed ones are removed", 5, 60),
    "audience_removed": ("Removes a claimed audience, with `contain_after: 60s`", 60, 70),
    "callback": ("Adds a callback URL, and saves it again every 4 minutes", 5, 960),
    "callback_contained": ("The same, with `contain_after: 60s`", 5, 70),
}


@dataclass(frozen=True)
class Verdict:
    measure: str
    target: str
    result: str
    met: bool


def shown(spread, digits=2):
    return "{median:,.{d}f} ({q1:,.{d}f} to {q3:,.{d}f})".format(**spread, d=digits)


def verdicts(results):
    race = results["race"]
    return [
        *_exposure(results["exposure"]),
        *_race("Cold start", race["cold_start"], 1.2, 0.6, "0.6"),
        *_race("Warm event", race["warm_event"], 1.25, 1 / 3, "a third"),
        _memory(results["memory"]["megabytes"] | {"race": race["megabytes"]["idwarden"]}),
        _calls(results["event_calls"]),
        _burst(results["burst"]),
        *_scaling(results["scaling"]),
        *_quota(results["quota"]),
        _budgets(results["budgets"]),
        *_limits(results["limits"]),
        *_bounds(results["bounds"]),
        *_answers(results["answers"]),
        *_paths(results["paths"], results["cost"]["300"]["total"]),
        _backtest(results["backtest"]),
        *_distrust(results["distrust"]["runs"]),
        *_undo(results["undo"]["runs"]),
        _startup(results["startup"]["ratio"]),
    ]


def _exposure(figures):
    cases = figures["cases"]
    met = sum(
        cases[name]["alert"] <= alert and (restore is None or cases[name]["restore"] <= restore)
        for name, (_, alert, restore) in EXPOSURES.items()
    )
    yield Verdict("Outsiders' changes alerted and undone in time", f"all {len(cases)}", str(met), met == len(cases))
    severity = cases["assignment"]["severity"]
    yield Verdict("Alert of an administrator grant", "critical", severity, severity == "critical")
    assignments, alerts = figures["flood"]["assignments"], figures["flood"]["alerts"]
    yield Verdict(
        f"Alerts for {assignments:,} untrusted assignments in an hour", "at most 10", str(alerts), alerts <= 10
    )


def _race(name, figures, to_floor, limit, in_words):
    floor, peer = (figures["wall"]["ratio_to"][each] for each in ("floor", "peer"))
    yield Verdict(f"{name}, to the floor", f"at most {to_floor}", shown(floor), floor["median"] <= to_floor)
    yield Verdict(f"{name}, to the peer", f"at most {in_words}", shown(peer), peer["median"] <= limit)


def _memory(megabytes):
    peak = max(megabytes.values())
    return Verdict("Peak memory of a handler", "under 128 MB", f"{peak:.0f} MB", peak < 128)


def _calls(sizes):
    in_sync, restore = (max(len(each[case]) for each in sizes.values()) for case in ("in_sync", "restore"))
    target, result = "at most 6 in sync, 9 with a restore", f"{in_sync} and {restore}"
    return Verdict("AWS calls for a Cognito event", target, result, in_sync <= 6 and restore <= 9)


def _burst(runs):
    reads, actors = max(each["reads"] for each in runs), min(each["actors_recorded"] for each in runs)
    events = runs[0]["events"]
    target, result = "at most 110 reads, every actor recorded", f"{reads} reads, {actors:,} actors"
    return Verdict(f"Burst of {events:,} events", target, result, reads <= 110 and actors == events)


def _scaling(figures):
    for figure, name in (("calls", "calls"), ("cpu_seconds", "CPU time"), ("paced_seconds", "time keeping pace")):
        ratio = figures["ratio"][figure]
        yield Verdict(
            f"Sweep of ten times as much: {name}", "at most 11 times", shown(ratio), ratio["median"] <= 11
        )
    records = max(figures[size]["resource_records"]["max"] for size in ("large", "small"))
    yield Verdict("Records for unchanged resources", "none", f"{records:,}", records == 0)


def _quota(figures):
    busiest, quota = figures["busiest_second"], figures["quota"]
    target = f"at most a third of {quota} calls"
    yield Verdict("Sweep of permission sets: busiest second", target, f"{busiest} calls", 3 * busiest <= quota)
    wait = max(each["sweeping"]["max"] - each["idle"]["max"] for each in figures["seconds_to_record"].values())
    yield Verdict("Longest wait that it adds to an event", "at most 1 s", f"{wait:.1f} s", wait <= 1)


def _budgets(services):
    share = max(each["rate"] / each["quota"] for each in services.values() if each["quota"])
    return Verdict(
        "Sweeps of all kinds: largest share of a quota", "at most a third", f"{share:.2f}", share <= 1 / 3
    )


def _limits(figures):
    ratio = max((each["ratio"] for each in figures["floods"].values()), key=lambda each: each["median"])
    yield Verdict(
        "Ten times the untrusted assignments: CPU time", "at most 13 times", shown(ratio), ratio["median"] <= 13
    )
    seconds = max(each["seconds"] for each in figures["files"].values())
    yield Verdict("`validate` of a file at the limit", "under 60 s", f"{seconds:.0f} s at worst", seconds < 60)


def _distrust(runs):
    small, large = runs
    measure, emails, scans = f"`distrust` of {large['calls']:,} calls", large["emails"], large["scans"]
    yield Verdict(
        f"{measure}: scans, and emails", "none, and one", f"{scans}, and {emails}", (scans, emails) == (0, 1)
    )
    for key, noun in (("aws_calls", "AWS calls"), ("cpu_seconds", "CPU time")):
        ratio = large[key] / small[key]
        yield Verdict(f"{measure}, to a tenth as many: {noun}", "at most 13 times", f"{ratio:.1f}", ratio <= 13)


def _undo(runs):
    small, large = runs
    measure = f"Plan of `undo` for {large['changes']} changes in {large['accounts']} accounts"
    yield Verdict(f"{measure}: scans", "none", str(large["scans"]), not large["scans"])
    for key, noun in (("aws_calls", "AWS calls"), ("cpu_seconds", "CPU time")):
        ratio = large[key] / small[key]
        yield Verdict(f"The same, to a tenth of both: {noun}", "at most 13 times", f"{ratio:.1f}", ratio <= 13)


def _paths(figures, bill):
    size = f"{figures['accounts']} accounts of {figures['roles']} roles"
    for key, measure, limit in (
        ("alert_seconds", f"A new administrator's alert, in {size}", 60),
        ("chain_alert_seconds", "The same, through a chain into every account", 300),
        ("access_seconds", "`access` for one of those accounts", 5),
        ("clique_seconds", f"`access` where {figures['clique']:,} roles trust each other", 5),
    ):
        yield Verdict(measure, f"under {limit} s", f"{figures[key]:.1f} s", figures[key] < limit)
    calls = figures["calls_a_role"]
    yield Verdict("AWS calls of a sweep for each unchanged role", "at most 1", f"{calls:.2f}", calls <= 1)
    yield Verdict("The bill at 300 accounts", "under 30 USD", f"{bill:.2f} USD", bill < 30)


def _bounds(figures):
    group, churn = figures["group"], figures["churn"]
    stored = max(group["deploy-sync"], group["intruder"])
    yield Verdict(
        f"Stored for one joiner of a group of {group['members']:,}", "under 10 KB", f"{stored} KB", stored < 10
    )
    measure = f"Restore after {churn['changes']:,} unrelated role changes"
    yield Verdict(measure, "within 960 s", f"{churn['seconds']} s", churn["seconds"] <= 960)
    crashes = sum(run["result"] == "crashed" for runs in figures["readers"].values() for run in runs.values())
    yield Verdict("Readers that crash on a file at the limit", "none", str(crashes), not crashes)


def _backtest(figures):
    return Verdict(
        "`backtest` of 1 GB of logs", "under 200 MB", f"{figures['megabytes']} MB", figures["megabytes"] < 200
    )


def _answers(figures):
    seconds, megabytes = figures["access_seconds"], figures["report"]["megabytes"]
    yield Verdict(
        "`access` for one account of a large organization",
        "under 5 s",
        f"{shown(seconds, 1)} s",
        seconds["median"] < 5,
    )
    yield Verdict(
        f"`report` over {figures['size']['records']:,} records", "under 300 MB", f"{megabytes} MB", megabytes < 300
    )


def _startup(ratio):
    return Verdict("`idwarden --help`, to `import boto3`", "under 1", shown(ratio), ratio["median"] < 1)
