"""How long an outsider's change stays unheard, and how long it stays live, on the virtual clock."""

import math

from benchmarks import estate
from benchmarks.checks import require
from idwarden.deployment import names
from tests.lab import ADMIN_POLICY, OAUTH, RECOMMENDED, VIEW_ONLY, WEB, Lab, caller

ENFORCING = RECOMMENDED | {"mode": "enforce"}
CONTAINING = ENFORCING | {"contain_after": "60s"}
_EVIL = "https://evil.example/cb"
_STEP = 0.25
_LONGEST = 1800
_PHASES = (0, 0.3, 0.6, 0.9)  # events have whole seconds, so the moment within the second matters


def measure(assignments):
    return {
        "cases": {name: _worst([_timed(case, phase) for phase in _PHASES]) for name, case in CASES.items()},
        "flood": _flood(assignments),
    }


def _worst(runs):
    restores = [run["restore"] for run in runs if run["restore"] is not None]
    return runs[0] | {"alert": max(run["alert"] for run in runs), "restore": max(restores, default=None)}


def _set_in_use(lab, policy):
    found = lab.permission_set()
    found.attach(policy, "deploy-sso")
    found.assign(lab.principal("Group", "operators"), WEB, "deploy-sso")
    lab.settle()
    lab.apply(ENFORCING)
    return found


# Each case gives the outsider's call, a test for "undone", and what is repeated meanwhile with its period.
def _policy(lab, pipeline_period=math.inf):
    found = _set_in_use(lab, VIEW_ONLY)

    def assign():
        found.assign(lab.principal("Group", f"g{lab.clock.now()}"), WEB, "deploy-sso")

    return (
        lambda: found.attach(ADMIN_POLICY),
        lambda: ADMIN_POLICY not in found.live.managed,
        assign,
        pipeline_period,
    )


def _assignment(lab):
    found, user = _set_in_use(lab, ADMIN_POLICY), lab.principal("User", "guest")
    return lambda: found.assign(user, WEB, type="USER"), None, None, math.inf


def _audience(lab, defaults, removing):
    provider = lab.provider(audiences=["web"])
    lab.apply(defaults, provider.document(unclaimed_audiences="remove"), provider.claim_document("web", "web"))

    def change():
        provider.remove("web") if removing else provider.add("stray")

    return change, lambda: provider.audiences == {"web"}, None, math.inf


def _callback(lab, defaults):
    client = lab.client(**OAUTH)
    lab.apply(defaults)

    def save():
        client.save(CallbackURLs=[*OAUTH["CallbackURLs"], _EVIL])

    return save, lambda: _EVIL not in client.live["CallbackURLs"], save, 240


CASES = {
    "policy": _policy,
    "policy_in_traffic": lambda lab: _policy(lab, 20),
    "assignment": _assignment,
    "audience_added": lambda lab: _audience(lab, ENFORCING, removing=False),
    "audience_removed": lambda lab: _audience(lab, CONTAINING, removing=True),
    "callback": lambda lab: _callback(lab, ENFORCING),
    "callback_contained": lambda lab: _callback(lab, CONTAINING),
}


def _timed(case, phase):
    lab = Lab(validate=False)
    change, is_undone, repeat, period = case(lab)
    lab.settle()
    lab.run(math.ceil(lab.clock.now()) - lab.clock.now() + phase)
    lab.alerts()  # of the scene, which was set while nobody was trusted
    require(not lab.cli("status", "--open", "-o", "json").json, "the set-up left an incident open")

    def slowly(request, proceed):
        lab.clock.sleep(estate.CALL_SECONDS * estate.is_idwarden(request))
        return proceed()

    lab.intercept, start = slowly, lab.clock.now()
    change()
    lab.clock.time = start  # the lab lets a moment pass after each call, and the deployment does not wait for that
    found, repeat_at = {"alert": None, "restore": None}, start + period
    while found["alert"] is None or (is_undone and found["restore"] is None):
        require(lab.clock.now() < start + _LONGEST, "the change was never alerted, or never undone")
        if lab.clock.now() >= repeat_at:
            repeat_at += period
            repeat()
        lab.run(_STEP)
        seconds = round(lab.clock.now() - start, 1)
        if found["alert"] is None and (alerts := lab.alerts()):
            require(caller(alerts[0]) == "dev", "the alert did not name the outsider")
            found |= {"alert": seconds, "severity": alerts[0]["severity"]}
        if is_undone and found["restore"] is None and is_undone():
            found["restore"] = seconds
    estate.require_no_failure(lab)
    return found


def _flood(assignments):
    """An untrusted tool's assignments to one set, spread over an hour."""
    lab = estate.organization(100)
    found, accounts = _set_in_use(lab, VIEW_ONLY), list(lab.organizations.accounts)
    users = [lab.principal("User", f"user-{number}") for number in range(math.ceil(assignments / len(accounts)))]
    lab.settle()
    start = lab.clock.now()
    for number in range(assignments):
        user, account = divmod(number, len(accounts))
        found.assign(users[user], accounts[account], "tool", "USER")
        lab.run(max(0, start + (number + 1) * 3600 / assignments - lab.clock.now()))
    lab.settle()
    estate.require_no_failure(lab)
    recorded = sum(estate.role_in(each) == "tool" for each in estate.records(lab))
    require(recorded >= assignments, "an assignment has no record")
    return {
        "assignments": assignments,
        "alerts": sum(each.topic == names.ALERT_TOPIC for each in lab.sns.published),
    }
