"""What the gate reports, and what a kind may add to its checks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import Directory
from idwarden.model import Finding, Record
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
    findings: Callable[[Forecast], Iterable[Finding]]
    prepared: Callable[[list[Resource], Sequence[Record]], list[Resource]] = lambda resources, statuses: resources
    """The plan's resources as the kind's importer is to see them, given the deployment's statuses."""
