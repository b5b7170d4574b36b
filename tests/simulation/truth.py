"""What really happened to a resource, which idwarden never sees."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

from idwarden.aws.calls import AwsError
from idwarden.kinds.cognito_client.fields import from_api
from idwarden.kinds.permission_set.fields import SETTINGS
from idwarden.model.values import field_of, flatten

DEPLOYER, OUTSIDER, RESPONDER = "deploy-x", "dev", "break-glass"


def changes_between(before, after):
    return {
        atom: after.get(atom, False) for atom in before | after if before.get(atom, False) != after.get(atom, False)
    }


@dataclass(frozen=True)
class Edit:
    time: float
    by: str
    before: dict
    changed: dict  # atom to its new value
    sent: frozenset  # the fields or members that the call named, changed or not
    arrival: float = math.inf  # of its event

    def sends(self, atom):
        return atom in self.sent or field_of(atom) in self.sent


@dataclass(frozen=True)
class Write:
    """One of idwarden's, as AWS saw it."""

    time: float
    read_at: float  # when that worker last read the resource
    before: dict
    after: dict

    @property
    def changed(self):
        return changes_between(self.before, self.after)


@dataclass
class Subject:
    handle: object
    mode: str
    guarded: bool
    fields: tuple  # the managed ones
    declared: dict = field(default_factory=dict)
    baselined: bool = False
    containing: bool = False  # it has contain_after
    older: dict = field(default_factory=dict)  # what an outsider set before the baseline was taken
    edits: list = field(default_factory=list)
    writes: list = field(default_factory=list)

    @property
    def resource(self):
        return self.handle.resource

    def atoms(self):
        handle = self.handle
        if "/cognito/" in handle.resource:
            return flatten(from_api(handle.live))
        if "/sso/" in handle.resource:
            live = handle.lab.identity_center.sets[handle.arn]
            values = {"managed_policies": live.managed, "assignments": assignments_of(handle)}
            return flatten(SETTINGS.from_api(live.described) | values)
        return flatten({"audiences": sorted(handle.audiences)})

    def atoms_if_any(self):
        with suppress(KeyError, AwsError):
            return self.atoms()
        return {}

    def manages(self, atom):
        return field_of(atom) in self.fields

    def adopts(self, edit, atom):
        return self.guarded and edit.by == DEPLOYER and field_of(atom) != "audiences"

    def trusts(self, edit, atom):
        return self.adopts(edit, atom) or (self.guarded and edit.by == RESPONDER)

    def rightful(self, atom, time):
        """The declared value, or the last that a deployer set before that time."""
        deployed = [
            each for each in self.edits if each.time < time and atom in each.changed and self.adopts(each, atom)
        ]
        return deployed[-1].changed[atom] if deployed else self.declared.get(atom, False)

    def history(self, atom):
        """Each change of the atom, as its time, its new value, and the edit or write that made it."""
        steps = [each for each in (*self.edits, *self.writes) if atom in each.changed]
        return [(each.time, each.changed[atom], each) for each in sorted(steps, key=lambda each: each.time)]


def assignments_of(handle):
    """As they will be once the requests under way have ended."""
    center = handle.lab.identity_center
    members = {
        f"{account}/{type}/{id}"
        for account, each in center.sets[handle.arn].assignments.items()
        for type, id in each
    }
    for job in center.running:
        if "PrincipalId" in job.status and job.status["PermissionSetArn"] == handle.arn:
            member = "{TargetId}/{PrincipalType}/{PrincipalId}".format(**job.status)
            (members.add if job.type.endswith("Creation") else members.discard)(member)
    return sorted(members)
