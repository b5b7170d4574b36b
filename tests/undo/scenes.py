"""Shorthand for the tests of undo. All of their events are synthetic."""

from idwarden.aws.cloud import Cloud
from idwarden.kinds import kind_of
from idwarden.kinds.exchange import ReadRequest
from idwarden.primitives.clock import iso
from tests.conformance.driver import drivers

DRIVERS = drivers()


def made(lab, kind, **options):
    driver = DRIVERS[kind](lab)
    driver.create("deploy-platform", **options)
    return driver


def quiet(lab):
    """Ends the setting of the scene, and gives the time from which the actor acts."""
    lab.settle()
    lab.sweep()
    lab.settle()
    lab.alerts()
    return lab.clock.now()


def live(lab, resource):
    """All that a read shows, with the digests of the fields outside the table."""
    cloud = Cloud(lab.transport(), lab.clock, lab.settings, "observer")
    found = kind_of(resource).read(cloud, ReadRequest(resource, whole=True, searched=True))
    return found.values | found.digests


def undo(lab, actor, since, *flags, role="responder", **options):
    flags = (*flags, "--role", role) if role else flags
    return lab.cli("undo", "--actor", actor, "--since", iso(since), "--yes", "-o", "json", *flags, **options)


def results(result):
    return sorted(each["result"] for each in result.json)


def results_but_for_secrets(result):
    """A secret that the actor sent cannot be told from the earlier one, so it is always left to a person."""
    return {each["result"] for each in result.json if not each["change"].startswith("The call sent a secret")}


def open_incidents(lab):
    return {each["resource"]: each["findings"] for each in lab.cli("status", "--open", "-o", "json").json}


def news(lab):
    return [each for each in lab.alerts() if each["why"] != "cleared"]


def writes_by(lab, role="responder"):
    logged = sorted((pair for pairs in lab.cloudtrail.history.values() for pair in pairs), key=lambda pair: pair[0])
    return [record for _, record in logged if f"/{role}/" in record["userIdentity"]["arn"]]
