"""Shorthand for the tests of trust. All of their events are synthetic."""

from idwarden.primitives.clock import iso
from tests.conformance.drivers.role_trust import RoleTrust
from tests.lab import DATA, OAUTH, WEB

EVIL, NEW = "https://evil.example/cb", "https://app.example.com/new"
OPEN = {"Effect": "Allow", "Principal": {"AWS": f"arn:aws:iam::{DATA}:root"}, "Action": "sts:AssumeRole"}
LAMBDA = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}


def role(lab, by, name, statement=LAMBDA, account=WEB):
    driver = RoleTrust(lab)
    driver.account = account
    return driver.create(by, name, statement)


def add_url(client, by, url=EVIL):
    client.save(by, CallbackURLs=[*client.live.get("CallbackURLs", OAUTH["CallbackURLs"]), url])


def desired(lab):
    return lab.cli("export").out


def held(lab, resource):
    return [each["held"] for each in lab.status(resource)["findings"] if "held" in each]


def distrust(lab, name, since, *flags):
    result = lab.cli("distrust", name, "--since", iso(since), "--reason", "Its token leaked", "--yes", *flags)
    assert result.status == 0, result.err
    lab.run(30)
    return result


def accept(lab, resource, *flags):
    result = lab.cli("accept", resource, "--yes", *flags)
    assert result.status == 0, result.err
    lab.run(30)
    return result
