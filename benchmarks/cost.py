"""A month's bill, from metered usage, an assumed workload and list prices."""

from collections import Counter

from idwarden.primitives.clock import DAY

DAYS = 30
CLIENTS_AN_ACCOUNT = 5
ROLES_AN_ACCOUNT = 100  # that are watched
ACCOUNTS_A_GROUP, GROUP_SIZE = 2, 30
PERMISSION_SETS = {10: 10, 300: 30, 1000: 50}  # by number of accounts; each is assigned in all of them
CHANGES_AN_ACCOUNT = {"change_in_sync": 90, "change_restored": 10}
_POLLERS, _POLL_SECONDS = 5, 20  # with which Lambda waits on an empty queue

# Ticks, Alerts and Restores. A metric is billed for each hour in which it has data, and the rest count failures.
_CUSTOM_METRICS = 3

_MILLIONTH, _A_BYTE = 1e-6, 1 / 1024**3
_PRICES = {  # in USD
    "gigabyte_seconds": ("Lambda time", 0.0000133334),
    "invocations": ("Lambda requests", 0.20 * _MILLIONTH),
    "write_units": ("DynamoDB writes", 0.625 * _MILLIONTH),
    "read_units": ("DynamoDB reads", 0.125 * _MILLIONTH),
    "sqs_requests": ("SQS", 0.40 * _MILLIONTH),
    "events": ("EventBridge and SNS", 1.00 * _MILLIONTH),
    "sns_requests": ("EventBridge and SNS", 0.50 * _MILLIONTH),
    "keys": ("KMS key", 1.00),
    "alarm_metrics": ("Alarms", 0.10),
    "custom_metrics": ("Custom metrics and the dashboard", 0.30),
    "dashboards": ("Custom metrics and the dashboard", 3.00),
    "log_bytes": ("Logs", 0.50 * _A_BYTE),
    "kept_log_bytes": ("Logs", 0.03 * _A_BYTE),
    "kept_table_bytes": ("DynamoDB storage and backups", (0.25 + 0.20) * _A_BYTE),
}


def monthly(usage):
    return {str(accounts): _bill(usage, accounts) for accounts in PERMISSION_SETS}


def _bill(usage, accounts):
    stack = usage["stack"]
    standing = {
        "keys": stack["keys"],
        "alarm_metrics": stack["alarm_metrics"],
        "custom_metrics": _CUSTOM_METRICS,
        "dashboards": stack["dashboards"],
        "kept_table_bytes": accounts * usage["state_bytes_an_account"],
        "sqs_requests": stack["polled_queues"] * _POLLERS * DAYS * DAY / _POLL_SECONDS,
    }
    work = [
        ("Standing", standing, 1),
        ("Sweeps of accounts", usage["account_day"], accounts * DAYS),
        ("Sweeps of accounts", usage["organization_day"], DAYS),
        ("Sweeps of permission sets", usage["permission_set_day"][str(accounts)], PERMISSION_SETS[accounts] * DAYS),
        ("Sweeps of groups", usage["group_day"], accounts / ACCOUNTS_A_GROUP * DAYS),
        *(("Changes", usage[name], accounts * number) for name, number in CHANGES_AN_ACCOUNT.items()),
    ]
    by_service, by_cause = Counter(), Counter()
    for cause, units, times in work:
        # Storage is that of a deployment which is older than its retention.
        units = {
            "gigabyte_seconds": units.get("lambda_seconds", 0) * stack["megabytes"] / 1024,
            "kept_log_bytes": units.get("log_bytes", 0) * stack["log_days"] / DAYS,
            "kept_table_bytes": units.get("audit_bytes", 0) * stack["audit_days"] / DAYS,
        } | units
        for unit, (service, price) in _PRICES.items():
            dollars = units.get(unit, 0) * times * price
            by_service[service] += dollars
            by_cause[cause] += dollars
    return {
        "by_service": {name: round(dollars, 2) for name, dollars in by_service.items()},
        "by_cause": {name: round(dollars, 2) for name, dollars in by_cause.items()},
        "total": round(by_cause.total(), 2),
    }
