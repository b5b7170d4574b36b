"""A change to one resource's documents, and what it comes to, for both `plan` and the control function."""

from collections.abc import Iterator, Sequence

from idwarden.aws.directory import directory
from idwarden.config.documents import ACCEPTED_SOURCE, BASELINE_SOURCE, POLICY_PREFIX, Config, Document
from idwarden.kinds import KINDS, kind_of
from idwarden.model import Finding, Mode, Place
from idwarden.model.values import EXISTS
from idwarden.policy import weakening
from idwarden.policy.new_violations import added_by
from idwarden.policy.resolution import Policy, Subject, needs_ous, resolve
from idwarden.primitives.frozen import frozen
from idwarden.primitives.text import series
from idwarden.runtime import Runtime
from idwarden.store.state import State


@frozen
class Edit:
    old: Config
    new: Config

    @property
    def resource(self) -> str:
        return self.old.resource

    @property
    def is_policy(self) -> bool:
        return self.resource.startswith(POLICY_PREFIX)

    @property
    def put(self) -> list[Document]:
        return [each for each in self.new.documents if each not in self.old.documents]

    @property
    def dropped(self) -> list[Document]:
        """Those that it replaces or removes."""
        return [each for each in self.old.documents if each not in self.new.documents]

    def taken_from(self, source: str) -> list[str]:
        """The other sources whose documents it would drop. What idwarden captured is nobody's."""
        return sorted({each.source for each in self.dropped} - {source, BASELINE_SOURCE, ACCEPTED_SOURCE})


def blank_config(resource: str) -> Config:
    kind = kind_of(resource)
    return Config(kind.name if kind else resource.split("/")[1], resource)


def belongs_elsewhere(resource: str, sources: list[str]) -> str:
    return (
        f"{resource} belongs to the source {series(sources)}. Apply it with that --source or, to make it this "
        "one's, with --take-over."
    )


def breaks_rules(resource: str, findings: list[Finding]) -> str:
    reasons = " ".join(f"{each.rule}: {each.message}" for each in findings[:10])
    return f"{resource} would break a rule. {reasons} Correct the document, or have that waived."


class Consequences:
    """Of edits that are stored together."""

    def __init__(self, runtime: Runtime, edits: Sequence[Edit], policies: tuple[Document, ...]) -> None:
        self._runtime = runtime
        self._edits = edits
        self._states: dict[str, State] = {}
        self._before = policies
        edited = {each.resource: each.new.documents for each in edits if each.is_policy}
        kept = (each for each in policies if each.resource not in edited)
        self.policies = (*kept, *(each for documents in edited.values() for each in documents))

    def weakened(self) -> dict[str, list[str]]:
        """By resource. The policies' sentences are under the first policy that changes, as they act together."""
        found = {each.resource: [*self._weakened(each)] for each in self._edits if kind_of(each.resource)}
        if first := next((each for each in self._edits if each.is_policy and (each.put or each.dropped)), None):
            accounts = {id: each.ous for id, each in directory(self._runtime.cloud).accounts.items()}
            found = {first.resource: weakening.of_policies(self._before, self.policies, accounts)} | found
        return {resource: sentences for resource, sentences in found.items() if sentences}

    def violations(self, edit: Edit) -> list[Finding]:
        if not (kind := kind_of(edit.resource)) or not any(each.kind == "Rule" for each in self.policies):
            return []
        policy, earlier = self.policy_of(edit.new), {each.slot: each for each in edit.old.documents}
        last_read, now = self.state_of(edit.resource).read.values, self._runtime.clock.now()
        return [
            finding
            for each in edit.put
            for finding in added_by(policy, kind, each, earlier.get(each.slot), last_read, now)
        ]

    def state_of(self, resource: str) -> State:
        if resource not in self._states:
            self._states[resource] = self._runtime.resources.state(resource)
        return self._states[resource]

    def subject_of(self, config: Config) -> Subject:
        """As the loop will see it."""
        account, state = Place.of(config.resource).account, self.state_of(config.resource)
        declared, current = (
            KINDS[config.kind].documents.name_of(config.resource, values)
            for values in (config.main.values if config.main else {}, state.read.values)
        )
        ous = directory(self._runtime.cloud).account(account).ous if needs_ous(self.policies) else ()
        return Subject(config.kind, account, declared or state.read.name, ous, current or state.read.name)

    def policy_of(self, config: Config) -> Policy:
        return resolve(self.policies, self.subject_of(config), config.main)

    def _weakened(self, edit: Edit) -> Iterator[str]:
        gone = edit.new.main is None and not self.state_of(edit.resource).read.values.get(EXISTS)
        if gone or edit.old.main == edit.new.main:
            return
        before, after = (
            (self.policy_of(each), each.main.spec if each.main else {}) for each in (edit.old, edit.new)
        )
        found = weakening.of_resource(KINDS[edit.old.kind], before, after)
        if edit.new.main is None:
            found.insert(0, "the desired config is removed, so it is no longer compared, restored or baselined")
        elif (
            before[0].mode is Mode.ENFORCE
            and edit.old.declared
            and (left := sorted(before[1].keys() - after[1].keys()))
        ):
            found.append(f"its document no longer has {series(left, 20)} to enforce")
        if found:
            yield f"For {edit.resource}, {series(found, 20)}."
