"""Synthetic Terraform plans of resources that exist in a lab."""

import json
from copy import deepcopy

from idwarden_cli.sandbox.services.provisioning import INSTANCE_ARN

CLIENT, PROVIDER = "aws_cognito_user_pool_client.web", "aws_iam_openid_connect_provider.shared"


def change(address, before, after, unknown=()):
    actions = (
        "no-op" if before == after else "create" if before is None else "delete" if after is None else "update"
    )
    body = {"actions": [actions], "before": before, "after": after, "after_unknown": dict.fromkeys(unknown, True)}
    return {"address": address, "mode": "managed", "type": address.split(".")[-2], "change": body}


def client_attributes(client):
    live = deepcopy(client.live)
    units = {"access_token": live.get("TokenValidityUnits", {}).get("AccessToken", "hours")}
    return {
        "id": client.id,
        "user_pool_id": client.pool,
        "name": live["ClientName"],
        "callback_urls": live.get("CallbackURLs", []),
        "access_token_validity": live.get("AccessTokenValidity", 0),
        "token_validity_units": [units],
    }


def client_change(client, unknown=(), **code):
    before = client_attributes(client)
    return change(
        CLIENT, before, {name: each for name, each in (before | code).items() if name not in unknown}, unknown
    )


def provider_change(provider, audiences):
    before = {"arn": provider.arn, "url": provider.url, "client_id_list": sorted(provider.audiences)}
    return change(PROVIDER, before, None if audiences is None else before | {"client_id_list": sorted(audiences)})


def part(permission_set, **attributes):
    return {"instance_arn": INSTANCE_ARN, "permission_set_arn": permission_set.arn, **attributes}


def gate(lab, *changes, flags=("--output", "json"), drift=(), **more):
    plan = {"format_version": "1.2", "resource_changes": changes, "resource_drift": drift}
    return lab.cli("gate", "-", *flags, stdin=json.dumps(plan), **more)


def failing(result):
    found = [(each["address"], each["code"]) for each in result.json if each["severity"] != "info"]
    assert result.status == (2 if found else 0), result.err
    return found
