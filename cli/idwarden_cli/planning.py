"""What `apply` would change in the stored config, and what would then happen to live resources."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import directory
from idwarden.config.documents import POLICY_PREFIX, Config, Document
from idwarden.control.configuring import declaring, document_changes
from idwarden.control.edits import Consequences, Edit, belongs_elsewhere, breaks_rules
from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.decide.brakes import losing_accounts
from idwarden.engine.decide.decision import foreseen_differences, foreseen_steps, planned_steps
from idwarden.engine.inputs import Inputs
from idwarden.engine.preview import preview
from idwarden.kinds import KINDS, kind_of
from idwarden.kinds.exchange import UnknownName, Unsafe
from idwarden.model import FieldChange, Finding, Mode, Outcome, Place
from idwarden.model.values import field_of, overlay
from idwarden.primitives.text import count, series
from idwarden.runtime import Runtime
from idwarden_cli.connection import share_directory
from idwarden_cli.files.config import ConfigFiles, as_config
from idwarden_cli.new_trust import Cleared, cleared_by
from idwarden_cli.plan_findings import findings_to_come
from idwarden_cli.terminal import note, working_through


@dataclass
class Planned:
    old: Config
    new: Config
    writes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    clears: list[Cleared] = field(default_factory=list)
    weakened: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    @property
    def action(self) -> str:
        if self.old.documents == self.new.documents:
            return "none"
        return "create" if not self.old.documents else "update" if self.new.documents else "remove"

    @property
    def changes(self) -> tuple[FieldChange, ...]:
        return document_changes(self.old, self.new)

    @property
    def adopted(self) -> list[dict[str, Any]]:
        """Where the files and the adopted values differ, and which of the two will stand."""
        old, new, kind = _declared(self.old), _declared(self.new), kind_of(self.old.resource)
        one_by_one = {atom for atom in self.old.adopted if kind and field_of(atom) in kind.documents.piecewise}
        adopted, standing = overlay(old, self.old.adopted), set(map(field_of, self.new.adopted))
        fields = [
            {"field": name, "file": new.get(name), "adopted": adopted[name], "stands": name in standing}
            for name in dict.fromkeys(field_of(atom) for atom in self.old.adopted if atom not in one_by_one)
            if new.get(name) != adopted[name]
        ]
        return fields + [
            {
                "field": field_of(atom),
                "member": atom.partition(":")[2],
                "file": not value,
                "adopted": value,
                "stands": True,
            }
            for atom, value in self.new.adopted.items()
            if atom in one_by_one
        ]

    def edit(self) -> dict[str, Any]:
        kept = {document.slot for document in self.new.documents}
        return {
            "resource": self.new.resource,
            "revision": self.old.revision,
            "put": [
                {"body": each.body, "pins": each.pins}
                for each in self.new.documents
                if each not in self.old.documents
            ],
            "remove": [document.slot for document in self.old.documents if document.slot not in kept],
        }


def make_plan(
    runtime: Runtime, cloud: Cloud, files: ConfigFiles, source: str, *, prune: bool, take_over: bool
) -> tuple[list[Planned], tuple[Document, ...]]:
    """Also gives the policies as they would then be."""
    _skip_kinds_that_are_off(runtime, files)
    share_directory(runtime, cloud)
    share_directory(runtime, runtime.cloud)
    identify(cloud, files)
    in_files, now = files.by_resource(), cloud.clock.now()
    stored = (runtime.configs.everything() if prune else {}) | runtime.configs.get(list(in_files))
    plans = {}
    for resource in sorted(in_files.keys() | stored.keys()):
        old = stored.get(resource) or replace(as_config([in_files[resource][0][0]]), documents=(), applied_at={})
        earlier = {document.slot: document for document in old.documents}
        slots = {slot: each for slot, each in earlier.items() if not (prune and each.source == source)}
        for document, origin in in_files.get(resource, ()):
            try:
                slots[document.slot] = replace(pinned(cloud, document, earlier.get(document.slot)), source=source)
            except UnknownName as error:
                files.remarks.append(origin.remark(str(error), ("spec", error.field)))
        if resource in in_files and (kind := kind_of(resource)):
            files.remarks += [
                in_files[resource][-1][1].remark(problem)
                for problem in kind.documents.review(tuple(slots.values()))
            ]
        if resource in in_files or slots != earlier:
            plans[resource] = Planned(old, declaring(old, tuple(slots.values()), now))
    files.fail_on_errors()
    policies = _judge(runtime, plans, source, take_over)
    _foresee_all(runtime, cloud, plans, policies)
    for resource, plan in plans.items():
        if resource in in_files and plan.action != "none":
            files.remarks += [
                in_files[resource][-1][1].remark(each.message) for each in plan.findings if each.blocks_apply
            ]
    files.fail_on_errors()
    return list(plans.values()), policies


def _skip_kinds_that_are_off(runtime: Runtime, files: ConfigFiles) -> None:
    """`import` gives every kind, and what it gives must still apply to a deployment that guards fewer."""
    off = [pair for pair in files.documents if pair[0].kind in KINDS.keys() - runtime.kinds.keys()]
    for kind in dict.fromkeys(document.kind for document, _ in off):
        skipped = count(sum(document.kind == kind for document, _ in off), f"{kind} document")
        note(f"warning: skipped {skipped}, because the deployment's setting `kinds` does not have that kind.")
    files.documents[:] = [pair for pair in files.documents if pair[0].kind not in {each.kind for each, _ in off}]


def identify(cloud: Cloud, files: ConfigFiles) -> None:
    """Looks up the resources that documents give by name."""
    seen = {document.resource for document, _ in files.documents}
    for index, (document, origin) in enumerate(files.documents):
        try:
            found = kind.documents.identify(cloud, document) if (kind := kind_of(document.resource)) else document
        except UnknownName as error:
            files.remarks.append(origin.remark(str(error), (error.field,)))
            continue
        if found is not document and found.resource in seen:
            files.remarks.append(origin.remark(f"another document also describes {found.resource}."))
        seen.add(found.resource)
        files.documents[index] = found, origin
    files.fail_on_errors()


def pinned(cloud: Cloud, document: Document, stored: Document | None) -> Document:
    kind = kind_of(document.resource)
    return kind.documents.pin(cloud, document, stored) if kind else document


def _judge(runtime: Runtime, plans: dict[str, Planned], source: str, take_over: bool) -> tuple[Document, ...]:
    """Notes what the control function will say of the plans, and gives the policies that they leave."""
    edits = [Edit(plan.old, plan.new) for plan in plans.values() if plan.action != "none"]
    seen = Consequences(runtime, edits, runtime.policies())
    weakened = seen.weakened()
    for edit in edits:
        plan = plans[edit.resource]
        plan.weakened = weakened.get(edit.resource, [])
        if (sources := edit.taken_from(source)) and not take_over:
            plan.refusals.append(belongs_elsewhere(edit.resource, sources))
        if broken := seen.violations(edit):
            plan.refusals.append(breaks_rules(edit.resource, broken))
        baseline, main = edit.old.baseline, edit.new.main
        if baseline and main and (left := sorted(baseline.spec.keys() - main.spec.keys())):
            plan.warnings.append(
                f"Its baseline guards {series(left, 30)}, which the document leaves out. They would no longer be "
                "compared or restored. `idwarden export` prints them."
            )
    return seen.policies


def _foresee_all(runtime: Runtime, cloud: Cloud, plans: dict[str, Planned], policies: tuple[Document, ...]) -> None:
    current = runtime.policies()
    affected = {
        resource for resource, plan in plans.items() if plan.action in ("create", "update") and kind_of(resource)
    }
    # A policy can turn drift that was only reported into a write, or clear it, in resources that no file names.
    everywhere = any(
        plan.action != "none" for resource, plan in plans.items() if resource.startswith(POLICY_PREFIX)
    )
    prefixes = [""] if everywhere else sorted({f"{Place.of(resource)}/" for resource in affected})
    statuses = [
        status
        for prefix in prefixes
        for status in runtime.index.statuses(prefix)
        if status.findings and status.kind in runtime.kinds and (everywhere or status.resource in affected)
    ]
    stored = runtime.configs.get([status.resource for status in statuses])
    for status in statuses:
        config = stored.get(status.resource) or Config(status.kind, status.resource)
        plan = plans.setdefault(status.resource, Planned(config, config))
        plan.clears = cleared_by(cloud, status, (plan.old, current), (plan.new, policies))
        if plan.new.documents:
            affected.add(status.resource)
    chosen = [plans[resource] for resource in sorted(affected)]
    list(
        working_through(
            "Reading live resources", chosen, lambda plan: _foresee(runtime, cloud, policies, plan), parallel=False
        )
    )


def _foresee(runtime: Runtime, cloud: Cloud, policies: tuple[Document, ...], plan: Planned) -> None:
    config, settings = plan.new, cloud.settings
    kind, place = KINDS[config.kind], Place.of(config.resource)
    seen = preview(cloud, kind, config, policies, runtime.resources.load(kind.name, config.resource).state)
    if place.account not in directory(cloud).covered(settings) or place.region not in kind.scope.regions(
        settings, place.account
    ):
        plan.warnings.append(f"This deployment gets no {kind.noun} events from {place.account} in {place.region}.")
    if seen.assessment is None or seen.record.outcome is Outcome.ERROR:
        plan.warnings += [finding.message for finding in seen.record.findings]
        return
    plan.new = replace(config, adopted=seen.assessment.config.adopted)  # without what the files have caught up with
    plan.findings = findings_to_come(seen.inputs, seen.assessment, seen.record.findings)
    if seen.inputs.policy.mode is Mode.ENFORCE:
        if kind.restores is None:
            plan.warnings.append(f"The mode is enforce, but idwarden only watches {kind.noun}s, and alerts.")
        elif kind.name not in settings.restorable:
            plan.warnings.append(
                f"The mode is enforce, but this deployment is not allowed to restore {kind.noun}s."
            )
        elif seen.decision.outcome is not Outcome.EXEMPTED:
            _foresee_writes(plan, seen.inputs, seen.assessment)


def _foresee_writes(plan: Planned, inputs: Inputs, assessment: Assessment) -> None:
    """One round makes only a few assignments, so those of later rounds are planned one by one."""
    steps = foreseen_steps(inputs, assessment) or []
    found, first = foreseen_differences(assessment), {atom for step in steps for atom in step.atoms}
    for each in found if steps else ():
        if each.field == inputs.kind.field_in_parts and each.atom not in first:
            with suppress(Unsafe):
                steps += planned_steps(inputs, assessment, [each])
    plan.writes = [step.description for step in steps]
    if (losing := len(losing_accounts(inputs.kind, found))) > inputs.settings.restore_limit:
        plan.warnings.append(
            f"That takes access away in {losing:,} accounts, and restore_limit is {inputs.settings.restore_limit}. "
            "None of it will start before you run: idwarden restore"
        )


def _declared(config: Config) -> dict[str, Any]:
    return config.main.values if config.main else {}
