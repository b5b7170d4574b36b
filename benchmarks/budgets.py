"""How fast the sweeps of all kinds together call each service, in one account that has many of everything."""

from collections import defaultdict

from benchmarks import estate
from benchmarks.checks import require
from idwarden.kinds import KINDS
from tests.lab import HOME, RECOMMENDED, REGION

# Calls a second: the lowest that AWS publishes for the reads in question. IAM publishes none.
QUOTAS = {
    "cloudtrail": 2,
    "cognito-identity": 5,
    "cognito-idp": 15,
    "identitystore": 20,
    "ssm": 40,
    "sso-admin": 20,
    "wafv2": 1,
}
WINDOW = 30  # seconds. Some budgets are less than one call a second


def measure(number):
    """The sandbox runs one worker at a time, so each kind is swept alone and their busiest rates are added.

    Kinds take turns at CloudTrail's history, so there the busiest counts.
    """
    lab = _furnished(number)
    rates = defaultdict(dict)
    for kind in KINDS:
        calls = lab.watch_calls()
        estate.start_sweep(lab, HOME, kind)
        estate.finish_sweeps(lab)
        times = defaultdict(list)
        for time, request in calls:
            times[request.service, request.region].append(time)
        for (service, _), made in times.items():
            rates[service][kind] = max(rates[service].get(kind, 0), estate.busiest(made, WINDOW) / WINDOW)
    require(QUOTAS.keys() <= rates.keys(), "a service was never called")
    return {
        service: {
            "quota": QUOTAS.get(service),
            "kinds": len(rates[service]),
            "rate": round((max if service == "cloudtrail" else sum)(rates[service].values()), 2),
        }
        for service in sorted({*QUOTAS, "iam"})
    }


def _furnished(number):
    lab = estate.organization(3)
    lab.lose_events()
    estate.ways_in(lab.role(HOME, "deploy-web"), number, roles=3)
    for index in range(number):
        lab.client(HOME, REGION)
        lab.provider(f"issuer-{index}.example.com", ["web"], HOME)
    sets = [lab.permission_set(f"set-{index}") for index in range(number)]
    estate.staffed_groups(lab, sets[0], number, 3)
    lab.heal()
    lab.apply(RECOMMENDED)
    lab.sweep()
    lab.settle()
    return lab
