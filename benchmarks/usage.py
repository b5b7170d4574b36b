"""Meters each piece of the workload on the virtual clock, for `benchmarks.cost` to multiply and price."""

from functools import partial

from benchmarks import cost, estate
from benchmarks.checks import require
from benchmarks.meter import Meter, stored_bytes
from idwarden.deployment import names
from idwarden.primitives.clock import DAY, HOUR
from tests.lab import DAY_LONG, HOME

_SAMPLE_ACCOUNTS = (4, 10)
_SAMPLE_SETS = 2
_SAMPLE_GROUPS = 5
_SAMPLE_CHANGES = 10


def measure(sizes):
    return {
        **_marginal(*map(_accounts, _SAMPLE_ACCOUNTS)),
        "group_day": _groups(),
        "permission_set_day": {str(accounts): _permission_sets(accounts) for accounts in sizes},
        "stack": _stack(),
    }


def _marginal(small, large):
    """Identity Center and the list of accounts are swept once, however many accounts there are."""
    fewer, more = _SAMPLE_ACCOUNTS
    day = large.pop("day")
    each = {unit: round((day[unit] - small["day"].get(unit, 0)) / (more - fewer), 3) for unit in day}
    once = {unit: max(0, round(day[unit] - more * each[unit], 3)) for unit in day}
    return large | {"account_day": each, "organization_day": once}


def _accounts(number):
    lab = estate.organization(number)
    clients = estate.managed_clients(lab, number * cost.CLIENTS_AN_ACCOUNT, "enforce")
    for account in lab.organizations.accounts:
        lab.provider(audiences=["web"], account=account).manage("alert", audiences=["web"])
        estate.ways_in(lab.role(account, "deploy-web"), 1, cost.ROLES_AN_ACCOUNT)
    _day(lab)  # the first one discovers
    lab.alerts()
    meter = Meter(lab)

    def changes(**fields):
        for client in clients[:_SAMPLE_CHANGES]:
            client.save(**fields)
            lab.settle()

    usage = {
        "state_bytes_an_account": stored_bytes(lab, names.STATE_TABLE) / number,
        "day": meter.reading(partial(_day, lab)),
        "change_in_sync": meter.reading(changes, per=_SAMPLE_CHANGES),
        "change_restored": meter.reading(partial(changes, **DAY_LONG), per=_SAMPLE_CHANGES),
    }
    require([each["outcome"] for each in lab.alerts()] == ["restored"] * _SAMPLE_CHANGES, "drift was not restored")
    return usage


def _day(lab):
    for _ in range(DAY // HOUR):
        next_tick = lab.clock.now() + HOUR
        lab.functions.tick()
        lab.run(next_tick - lab.clock.now())


def _permission_sets(accounts):
    """Measured at each size, because a set's stored state grows with its accounts."""
    lab = estate.organization(accounts)
    estate.managed_sets(lab, _SAMPLE_SETS)
    _sweeps_of_a_day(lab, "PermissionSet")
    return Meter(lab).reading(partial(_sweeps_of_a_day, lab, "PermissionSet"), per=_SAMPLE_SETS)


def _groups():
    lab = estate.organization(max(_SAMPLE_ACCOUNTS))
    estate.staffed_groups(lab, lab.permission_set(), _SAMPLE_GROUPS, cost.GROUP_SIZE)
    lab.settle()
    _sweeps_of_a_day(lab, "DirectoryGroup")
    return Meter(lab).reading(partial(_sweeps_of_a_day, lab, "DirectoryGroup"), per=_SAMPLE_GROUPS)


def _sweeps_of_a_day(lab, kind):
    for number in range(round(DAY / lab.settings.sweep_interval)):
        estate.start_sweep(lab, HOME, kind, parts=number == 0)
        estate.finish_sweeps(lab)


def _stack():
    """The sandbox's blueprint leaves the alarms out, so this synthesizes its stack again."""
    from aws_cdk import App, Environment
    from aws_cdk.assertions import Template

    from idwarden_cdk import IdwardenStack
    from idwarden_cdk.blueprint import SANDBOX

    stack = IdwardenStack(App(), "idwarden", settings=SANDBOX, env=Environment(region=SANDBOX.home_region))
    resources = Template.from_stack(stack).to_json()["Resources"].values()

    def of_type(name):
        return [each.get("Properties", {}) for each in resources if each["Type"] == f"AWS::{name}"]

    return {
        "regions": len({SANDBOX.home_region, *SANDBOX.regions}),
        "megabytes": max(each["MemorySize"] for each in of_type("Lambda::Function")),
        "dashboards": len(of_type("CloudWatch::Dashboard")),
        "log_days": max(each["RetentionInDays"] for each in of_type("Logs::LogGroup")),
        "audit_days": SANDBOX.retention_days,
        "keys": len(of_type("KMS::Key")),
        "polled_queues": sum("StartingPosition" not in each for each in of_type("Lambda::EventSourceMapping")),
        # An alarm on an expression is billed for each metric in it.
        "alarm_metrics": sum(
            sum("MetricStat" in metric for metric in each.get("Metrics", ())) or 1
            for each in of_type("CloudWatch::Alarm")
        ),
    }
