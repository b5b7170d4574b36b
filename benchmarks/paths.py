"""Alerts, `access` and sweeps in an organization with many watched roles."""

import json
import time

from benchmarks import estate
from benchmarks.checks import require
from tests.conformance.drivers.role_trust import policy, way_in
from tests.lab import ADMIN_POLICY, EVERYTHING, HOME, RECOMMENDED, VIEW_ONLY, WEB, finding
from tests.paths.scenes import allowing, put, trusts, user


def measure(accounts, roles, clique):
    lab = _organization(accounts, roles)
    calls = lab.watch_calls()
    for account in lab.organizations.accounts:
        estate.start_sweep(lab, account, "RoleTrust")
    estate.finish_sweeps(lab)
    figures = {"accounts": accounts, "roles": roles, "calls_a_role": round(len(calls) / accounts / roles, 2)}
    lab.intercept = lambda request, proceed: lab.clock.sleep(estate.CALL_SECONDS) or proceed()
    direct, chained = user(lab, "direct"), user(lab, "chained", HOME)
    lab.settle()
    figures["alert_seconds"] = _until_alert(lab, lambda: put(direct, EVERYTHING, "deploy-a"), 1)
    figures["chain_alert_seconds"] = _until_alert(
        lab, lambda: put(chained, allowing("sts:AssumeRole"), "deploy-b"), accounts
    )
    figures["access_seconds"] = _access_seconds(lab, at_least=roles)
    estate.require_no_failure(lab)
    return figures | {"clique": clique, "clique_seconds": _clique(clique)}


def _organization(accounts, roles):
    lab = estate.organization(accounts)
    lab.lose_events()
    for account in lab.organizations.accounts:
        for index in range(roles):
            statement = way_in(f"repo:acme/{account}-{index}:*") if index % 10 else trusts(HOME)
            _create(lab, account, f"job-{index}", statement, PolicyArn=VIEW_ONLY if index else ADMIN_POLICY)
    return _swept(lab)


def _create(lab, account, name, statement, **given):
    deployer = lab.role(account, "deploy-web")
    deployer("iam", "CreateRole", RoleName=name, AssumeRolePolicyDocument=policy(statement))
    deployer("iam", "AttachRolePolicy" if "PolicyArn" in given else "PutRolePolicy", RoleName=name, **given)


def _swept(lab):
    lab.cloudtrail.history.clear()
    lab.heal()
    lab.clock.sleep(3600)
    lab.apply(RECOMMENDED)
    if not lab.statuses("RoleTrust"):
        lab.functions.tick()
    estate.finish_sweeps(lab)
    lab.settle()
    lab.alerts()
    return lab


def _until_alert(lab, change, accounts):
    began, alerts = lab.clock.now(), []
    change()
    lab.seconds_until(lambda: alerts.extend(lab.alerts()) or alerts)
    require(len(finding(alerts[0], "new_administrator")["accounts"]) == accounts, "an account was left out")
    return round(lab.clock.now() - began, 1)


def _access_seconds(lab, at_least):
    began = time.monotonic()
    rows = lab.cli("access", "--account", WEB, "--output", "json").out
    seconds = round(time.monotonic() - began, 2)
    require(len(json.loads(rows)) >= at_least, "access did not list every role")
    return seconds


def _clique(size):
    lab = estate.organization(3)
    lab.lose_events()
    assuming = {"PolicyName": "any", "PolicyDocument": json.dumps(allowing("sts:AssumeRole"))}
    for index in range(size):
        _create(lab, WEB, f"job-{index}", trusts(WEB), **assuming)
    put(user(lab, "robot"), allowing("sts:AssumeRole", f"arn:aws:iam::{WEB}:role/job-0"))
    return _access_seconds(_swept(lab), at_least=size)
