"""Puts the results into the docs, between each pair of markers."""

import math
import re
from pathlib import Path

from benchmarks import cost
from benchmarks.targets import EXPOSURES, shown, verdicts

_DOCS = Path(__file__).parent.parent / "docs"
_CONTENDERS = {"idwarden": "idwarden", "floor": "Floor", "peer": "Peer", "peer_in_account": "Peer, in the account"}
_SUBJECTS = {"app_client": "An app client", "other_set": "Another set", "set_being_swept": "The set being swept"}
_UNITS = {
    "calls": "AWS calls",
    "invocations": "Invocations",
    "lambda_seconds": "Lambda seconds",
    "write_units": "Write units",
    "read_units": "Read units",
    "sqs_requests": "SQS requests",
    "log_bytes": "Bytes logged",
    "audit_bytes": "Bytes of records",
}


def write(results):
    blocks = {
        "targets": targets(results),
        "headlines": _headlines(results),
        "exposure": _exposure(results["exposure"]["cases"]),
        "machine": _machine(results["machine"], results["race"]["versions"]),
        "race": _race(results["race"]),
        "memory": _table(
            ["Function", "MB"], [[f"`{k}`", f"{v:.0f}"] for k, v in results["memory"]["megabytes"].items()]
        ),
        "burst": _table(
            ["Mode", "Workers", "Reads"], [[f"`{r['mode']}`", r["workers"], r["reads"]] for r in results["burst"]]
        ),
        "scaling": _scaling(results["scaling"]),
        "quota": _quota(results["quota"]),
        "budgets": _budgets(results["budgets"]),
        "floods": _floods(results["limits"]),
        "files": _files(results["limits"]["files"]),
        "readers": _readers(results["bounds"]["readers"]),
        "answers": _answers(results["answers"]),
        "backtest": _backtest(results["backtest"]),
        "bill": _bill(results["cost"], "by_service", total=False),
        "causes": _bill(results["cost"], "by_cause", total=True),
        "workload": _workload(results["usage"]["stack"]),
        "usage": _usage(results["usage"]),
    }
    for page in (_DOCS.parent / "README.md", _DOCS / "performance.md", _DOCS.parent / "benchmarks/README.md"):
        text = re.sub(
            r"<!-- (\w+) -->\n.*?<!-- end -->",
            lambda found: f"<!-- {found[1]} -->\n{blocks[found[1]]}\n<!-- end -->",
            page.read_text(encoding="utf-8"),
            flags=re.DOTALL,
        )
        page.write_text(text, encoding="utf-8")


def targets(results):
    rows = [[each.measure, each.target, each.result, "yes" if each.met else "**no**"] for each in verdicts(results)]
    return _table(["Measure", "Target", "Result", "Met"], rows)


def _headlines(results):
    grant = results["exposure"]["cases"][next(iter(EXPOSURES))]
    found = {each.measure: each.result for each in verdicts(results)}
    alerted, restored = math.ceil(grant["alert"]), math.ceil(grant["restore"])
    cold = found["Cold start, to the peer"].partition(" ")[0]
    return (
        f"- An outsider's AdministratorAccess alerts {alerted} s after its event. "
        f"`enforce` has removed it after {restored} s.\n"
        f"- A cold start takes {cold} times as long as Cloud Custodian's on the same job.\n"
        f"- At 300 accounts it would cost {found['The bill at 300 accounts']} a month."
    )


def _table(head, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (head, ["---"] * len(head), *rows))


def _exposure(cases):
    def seconds(measured, limit):
        return f"{math.ceil(measured)} s (limit {limit})" if limit else "not asked for"

    rows = [
        [label, seconds(cases[name]["alert"], alert), seconds(cases[name]["restore"], restore)]
        for name, (label, alert, restore) in EXPOSURES.items()
    ]
    return _table(["An outsider", "Alert after", "Undone after"], rows)


def _machine(machine, versions):
    return (
        f"Measured on {machine['cores']} cores of {machine['processor']} ({machine['system']}). The contenders "
        f"ran on Python {versions['python']},\nidwarden and the floor with botocore {versions['botocore']}, and "
        f"`{versions['peer']}` with botocore {versions['peer_botocore']}.\n"
        f"The sandbox and the CLI ran on Python {machine['python']}."
    )


def _race(race):
    rows = [
        [
            f"{label} ({figures['wall']['milliseconds'][name]['n']} times)" if name == "idwarden" else "",
            contender,
            f"{figures['calls'][name]:g}",
            shown(figures["wall"]["milliseconds"][name], 1),
            shown(figures["cpu"]["milliseconds"][name], 1),
        ]
        for label, figures in (("Cold", race["cold_start"]), ("Warm", race["warm_event"]))
        for name, contender in _CONTENDERS.items()
    ]
    cold, warm = (shown(race[each]["wall"]["ratio_to"]["peer_in_account"]) for each in ("cold_start", "warm_event"))
    table = _table(["", "Contender", "AWS calls", "Elapsed, ms", "CPU, ms"], rows)
    return f"{table}\n\nTo the peer in the account, idwarden's ratio is {cold} cold and {warm} warm."


def _scaling(scaling):
    rows = [
        [
            f"{each['accounts']:,}",
            f"{each['clients']:,}",
            shown(each["calls"], 0),
            shown(each["cpu_seconds"]),
            f"{each['paced_seconds']['median']:,.0f}",
        ]
        for each in (scaling["small"], scaling["large"])
    ]
    return _table(["Accounts", "Clients", "AWS calls", "CPU, s", "Keeping pace, s"], rows)


def _quota(quota):
    def seconds(spread):
        return f"{spread['median']:.1f}, at worst {spread['max']:.1f}"

    rows = [
        [_SUBJECTS[name], each["sweeping"]["n"], seconds(each["idle"]), seconds(each["sweeping"])]
        for name, each in quota["seconds_to_record"].items()
    ]
    return (
        f"The sweep of {quota['sets']} sets in {quota['accounts']} accounts makes {quota['calls']:,} calls to "
        f"Identity Center in {quota['minutes']:.0f} minutes.\nWith the events' own reads, which keep no pace, the "
        f"busiest second has {quota['busiest_second_with_events']}.\n\n"
        + _table(["Change to", "Changes in the sweep", "Seconds to its record, idle", "In the sweep"], rows)
    )


def _budgets(services):
    rows = [
        [f"`{name}`", each["kinds"], f"{each['rate']:.2f}", each["quota"] or "none published"]
        for name, each in services.items()
    ]
    return _table(["Service", "Kinds that call it", "Calls a second", "Quota"], rows)


def _floods(limits):
    rows = [
        [name.capitalize(), *(shown(each[key]) for key in ("small", "large", "ratio"))]
        for name, each in limits["floods"].items()
    ]
    return _table(
        ["The set is", f"{limits['calls']:,} calls, s", f"{10 * limits['calls']:,} calls, s", "Ratio"], rows
    )


def _files(files):
    rows = [[name, "refused" if each["status"] == 1 else "valid", each["seconds"]] for name, each in files.items()]
    return _table(["File", "Result", "Seconds"], rows)


def _readers(files):
    rows = [
        [name, *(f"{run['result']}, {run['seconds']} s" for run in runs.values())] for name, runs in files.items()
    ]
    return _table(["A plan of", *(f"`{command}`" for command in next(iter(files.values())))], rows)


def _backtest(figures):
    size = figures["size"]
    return (
        f"It reads {size['events']:,} events, of which {size['calls']:,} are such calls, in {figures['seconds']} s."
    )


def _answers(figures):
    size, report = figures["size"], figures["report"]
    return (
        f"The organization has {size['accounts']} accounts, {size['sets']} sets and {size['people']:,} "
        f"people, and `access` prints {size['rows']:,} rows for one account.\n"
        f"`report` takes {report['seconds']} s over {size['records']:,} records. Its page has "
        f"{report['page_megabytes']} MB, and chromium opens it in {report['opens_in']} s."
    )


def _bill(bills, part, *, total):
    rows = [
        [name, *(f"{bill[part][name]:.2f}" for bill in bills.values())] for name in next(iter(bills.values()))[part]
    ]
    rows += [["**Total**", *(f"**{bill['total']:.2f}**" for bill in bills.values())]] if total else []
    return _table(["USD a month", *(f"{int(accounts):,} accounts" for accounts in bills)], rows)


def _workload(stack):
    changes, sets = cost.CHANGES_AN_ACCOUNT, cost.PERMISSION_SETS
    rows = [
        ["Month", f"{cost.DAYS} days"],
        ["Regions", stack["regions"]],
        [
            "In each account",
            f"{cost.CLIENTS_AN_ACCOUNT} app clients in 2 user pools, {cost.ROLES_AN_ACCOUNT} watched "
            "roles, and one each of IAM user, OIDC provider, SAML provider, identity provider and identity pool",
        ],
        ["Groups", f"one of {cost.GROUP_SIZE} people for every {cost.ACCOUNTS_A_GROUP} accounts"],
        ["Permission sets", ", ".join(f"{number} at {accounts:,} accounts" for accounts, number in sets.items())],
        ["Assignments", "every set to one group in every account"],
        [
            "Changes in an account",
            f"{changes['change_in_sync']} a month that leave a client in sync, "
            f"{changes['change_restored']} that are restored and alerted",
        ],
        ["Functions", f"Arm, {stack['megabytes']} MB"],
        [
            "Standing",
            f"{stack['alarm_metrics']} metrics under alarms, {stack['polled_queues']} queues that Lambda polls",
        ],
    ]
    return _table(["Assumption", "Value"], rows)


def _usage(usage):
    pieces = {
        "A day's sweeps of one account": usage["account_day"],
        "A day's sweeps of what the organization has once": usage["organization_day"],
        **{
            f"A day's sweeps of one set in {int(accounts):,} accounts": units
            for accounts, units in usage["permission_set_day"].items()
        },
        "A day's sweeps of one group": usage["group_day"],
        "A change in sync": usage["change_in_sync"],
        "A change restored and alerted": usage["change_restored"],
    }
    rows = [[name, *(f"{units.get(unit, 0):,.1f}" for unit in _UNITS)] for name, units in pieces.items()]
    return _table(["Piece of work", *_UNITS.values()], rows)
