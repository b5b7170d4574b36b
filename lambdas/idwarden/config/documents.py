"""Documents, and the desired config of one resource that they add up to."""

from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Any

from idwarden.config.shapes import At, Shape, choice, duration, listing, mapping, text
from idwarden.model import Mode, actors
from idwarden.model.periods import Period
from idwarden.model.values import EXISTS, Atoms, Values, field_of
from idwarden.primitives.frozen import frozen, replace

Body = dict[str, Any]

POLICY_PREFIX = "policy/"
DEFAULT_SOURCE = "default"
BASELINE_SOURCE = "(baseline)"
ACCEPTED_SOURCE = "(accepted)"
NOT_YET_KNOWN = "(known after apply)"


@frozen
class Document:
    kind: str
    resource: str
    body: Body  # as written, in canonical spelling
    values: Values = field(default_factory=dict)  # the fields that it manages
    slot: str = ""  # tells apart the documents of one resource; the main one has none
    pins: dict[str, str] = field(default_factory=dict)  # the IDs that its names had at `apply`
    source: str = DEFAULT_SOURCE
    team: str = field(default="", compare=False)  # that stored it, as the control function verified

    @property
    def spec(self) -> Body:
        spec: Body = self.body.get("spec", {})
        return spec

    @property
    def complete(self) -> bool:
        return NOT_YET_KNOWN not in self.resource


@frozen
class DocumentType:
    name: str
    shape: Shape
    identity: tuple[str, ...]  # the fields without which `build` cannot run
    build: Callable[[Body, At], Document]  # also checks what depends on several fields


@frozen
class Exemption:
    until: float
    reason: str
    by: str
    since: float = 0


@frozen
class Accepted:
    """A live value that a person approved with `accept`."""

    value: Any
    time: float


@frozen
class Config:
    """What was declared and what was adopted, kept apart so that an unrelated merge undoes no deployment."""

    kind: str
    resource: str
    revision: int = 0
    documents: tuple[Document, ...] = ()
    adopted: Atoms = field(default_factory=dict)
    applied_at: dict[str, float] = field(default_factory=dict)  # when a field was declared, or an atom accepted
    exemption: Exemption | None = None
    forgotten: bool = False  # no baseline is taken again
    accepted: dict[str, Accepted] = field(default_factory=dict)  # by atom, managed or not
    baselined_at: float = 0  # set only on a baseline that took authors into account
    left_out: tuple[str, ...] = ()  # atoms whose live values that baseline did not take
    suspect: tuple[Period, ...] = ()  # of a role

    @property
    def main(self) -> Document | None:
        return main_document(self.documents)

    @property
    def baseline(self) -> Document | None:
        return main if (main := self.main) and main.source == BASELINE_SOURCE else None

    @property
    def declared(self) -> bool:
        """Whether a person, and not a baseline, gave it its main document."""
        return self.main is not None and self.baseline is None

    @property
    def retired(self) -> bool:
        return self.adopted.get(EXISTS) is False

    def declaring(
        self, documents: tuple[Document, ...], now: float, piecewise: frozenset[str] = frozenset()
    ) -> "Config":
        """With these documents. An adopted value gives way only where the files' own value changed."""
        before, after = _declared(self.documents), _declared(documents)
        changed = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
        changed -= piecewise & before.keys() & after.keys()

        def unchanged(atoms: dict[str, Any]) -> dict[str, Any]:
            return {atom: value for atom, value in atoms.items() if documents and field_of(atom) not in changed}

        return replace(
            self,
            documents=tuple(sorted(documents, key=lambda document: document.slot)),
            adopted=unchanged(self.adopted),
            accepted=unchanged(self.accepted),
            applied_at=dict.fromkeys(after, now) | unchanged(self.applied_at),
            # A baseline would otherwise make whatever drift there is the desired config.
            forgotten=main_document(documents) is None and (self.forgotten or self.main is not None),
        )


def main_document(documents: tuple[Document, ...]) -> Document | None:
    return next((document for document in documents if not document.slot), None)


def _declared(documents: tuple[Document, ...]) -> dict[str, dict[str, Any]]:
    fields: dict[str, dict[str, Any]] = {}
    for document in documents:
        for name, value in document.values.items():
            fields.setdefault(name, {})[document.slot] = value
    return fields


def identifier(shape: Shape) -> Shape:
    """An ID that a Terraform plan may not know yet. Such a document can be validated, and not applied."""
    return Shape(lambda value, at: value if value == NOT_YET_KNOWN else shape.read(value, at), shape.schema)


def _read_deployer(value: Any, at: At) -> Any:
    pattern = ROLE_PATTERN.read(value, at)
    if warning := actors.shared_role_warning(pattern):
        at.warn(warning)
    return pattern


ACCOUNT = text(r"[0-9]{12}", "an account ID, which has 12 digits")
REGION = text(r"[a-z]{2,4}(-[a-z]+)+-[0-9]+", "a region, such as eu-west-1")
OU = text(r"r-[0-9a-z]{4,32}|ou-[0-9a-z]{4,32}-[0-9a-z]{8,32}", "the ID of an OU or of the root")
OWNER = text(r"[^\x00-\x1f\x7f]+", "one line of text", 128)
ROLE_PATTERN = text().then(actors.check_pattern)

POLICY_SETTINGS: Mapping[str, Shape] = {
    "owner": OWNER.about("A label for routing alerts. It grants nothing."),
    "mode": choice(*map(str, Mode)).about("audit records, alert also alerts, enforce also restores."),
    "trusted_deployers": listing(Shape(_read_deployer, ROLE_PATTERN.schema), 100).about(
        "Roles whose changes become the desired config."
    ),
    "break_glass_roles": listing(ROLE_PATTERN, 100).about("Roles whose changes are alerted, and never reverted."),
    "trusted_role_creators": listing(ROLE_PATTERN, 100).about("Roles that may make and change the trusted roles."),
    "outsider_changes": choice("alert", "record").about(
        "What an untrusted role's change raises where it leaves no drift from a desired value."
    ),
    "contain_after": duration("30s", "15m").about(
        "Restore an outsider's high or critical change after this long, without waiting for CloudTrail's history."
    ),
}
RESOURCE_SETTINGS: Mapping[str, Shape] = {
    **POLICY_SETTINGS,
    "address": text(longest=1000).about("Its Terraform address or CloudFormation logical ID, for `patch` to name."),
}
GRANTORS: Mapping[str, Shape] = {
    "temporary_grantors": listing(
        mapping({"role": ROLE_PATTERN, "max_duration": duration("1s", "365d")}, ("role", "max_duration")), 100
    ).about("Just-in-time access tools, each with the longest time that its assignments may last.")
}
TRUSTING_KEYS = ("trusted_deployers", "break_glass_roles", "trusted_role_creators", "outsider_changes", *GRANTORS)


def document_type(
    name: str, identity: Mapping[str, Shape], rest: Mapping[str, Shape], build: Callable[[Body, At], Document]
) -> DocumentType:
    return DocumentType(
        name, mapping({"kind": choice(name), **identity, **rest}, ("kind", *identity)), (*identity,), build
    )
