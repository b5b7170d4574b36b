"""Shorthand for the tests of `prevent`. All of their events are synthetic."""

import base64
import json

from idwarden.aws.calls import AwsError
from idwarden_cli.sandbox.request import Identity


def printed(lab, *flags):
    result = lab.cli("prevent", "-o", "json", *flags)
    assert result.status == 0, result.err
    return result.json


def management(lab):
    return lab.transport(Identity(lab.organizations.management, "admin"))


def attach(lab):
    """As a user does. Gives each policy's ID by its name."""
    call, ids = management(lab), {}
    for each in printed(lab)["policies"]:
        content = json.dumps(each["document"], separators=(",", ":"))
        about = {"Name": f"idwarden-{each['name']}", "Type": each["type"], "Description": ""}
        ids[each["name"]] = call("organizations", "CreatePolicy", Content=content, **about)["Policy"][
            "PolicySummary"
        ]["Id"]
        for target in each["targets"]:
            call("organizations", "AttachPolicy", PolicyId=ids[each["name"]], TargetId=target)
    return ids


def is_denied(call, *arguments, **params):
    try:
        call(*arguments, **params)
    except AwsError as error:
        return "control policy" in error.message
    return False


def token(issuer, **claims):
    return f"e30.{base64.urlsafe_b64encode(json.dumps({'iss': f'https://{issuer}'} | claims).encode()).decode()}.x"
