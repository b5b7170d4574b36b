"""What the gate reports, and what a kind may add to its checks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import Directory
from idwarden.model import Finding, Record, Severity
from idwarden.model.values import Values
from idwarden_cli.gate.plan import Plan
from idwarden_cli.importers.resources import Resource
from idwarden_cli.patches.kept import Known


@dataclass(frozen=True)
class GateFinding:
    address: str
    resource: str | None
    finding: Finding  # its `details` may have a `patch`


@dataclass(frozen=True)
class Forecast:
    """One resource as it is, and as the plan would leave it."""

    plan: Plan
    cloud: Cloud
    directory: Directory
    known: Known | None  # None for a new one
    address: str
    changes: bool
    live: Values
    after: Values  # empty if it is destroyed
    unknown: dict[str, str]  # by field: why the plan does not have all of its value


@dataclass(frozen=True)
class KindChecks:
    findings: Callable[[Forecast], Iterable[Finding]] = lambda forecast: ()
    prepared: Callable[[list[Resource], Sequence[Record]], list[Resource]] = lambda resources, statuses: resources
    """The plan's resources as the kind's importer is to see them, given the deployment's statuses."""
    standing: Callable[[str, Values], Iterable[Finding]] = lambda resource, values: ()
    """What the deployment finds in such values, whoever set them and whatever the rules are."""
    undeclared: Callable[[str, Forecast], Iterable[Finding]] = lambda resource, forecast: ()
    """What the deployment says of a new one that must be declared, and is not."""
    defaults: Values = field(default_factory=dict)
    """What AWS gives a new one where the code says nothing."""
    set_by: Mapping[str, str] = field(default_factory=dict)
    """By field: a type that no importer reads, and that takes it off its default."""


def why_unknown(unknown: Mapping[str, str], name: str) -> str | None:
    """For a field, or for the group that it is in."""
    return unknown.get(name) or unknown.get(name.partition(".")[0])


def not_known(message: str, subject: str, field: str | None = None) -> Finding:
    fix = "Apply what it waits for first, or write a policy as an aws_iam_policy_document. Or else waive this code."
    return Finding("not_known", Severity.MEDIUM, message, field, fix=fix, subjects=((subject,),))
