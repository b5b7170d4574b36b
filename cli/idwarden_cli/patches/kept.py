"""What the deployment knows of one resource's held and accepted values: who made each, and why."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from idwarden.alerts.wording import who
from idwarden.aws.cloud import Cloud
from idwarden.config.documents import Config
from idwarden.engine.compare.holds import REASONS
from idwarden.engine.compare.outsiders import BREAK_GLASS
from idwarden.engine.preview import preview_stored
from idwarden.engine.record.kept_values import ACCEPTED, PROTECTING, displaced_values, kept_values
from idwarden.kinds import kind_of
from idwarden.kinds.protocol import Kind
from idwarden.model import Record, Standing
from idwarden.model.access import by_name
from idwarden.model.values import EXISTS, field_of, is_member, overlay
from idwarden.primitives.clock import iso
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import clip, show
from idwarden.runtime import Runtime
from idwarden.store.configs import Version
from idwarden.store.state import KeptValue, State
from idwarden_cli.kinds import modules
from idwarden_cli.patches.edits import Edit, Patcher, Tool, Wanted, by_hand
from idwarden_cli.patches.writing import tool_of, written

# A kind without one gets its values in a comment.
PATCHERS: dict[str, Patcher] = {each.NAME: each.edits for each in modules("patch")}


def has_held(status: Record | None) -> bool:
    return status is not None and any(
        each.details.get("held") == Standing.BREAK_GLASS
        or each.code == BREAK_GLASS
        or (each.code == "deleted" and each.actor and each.actor.standing == Standing.BREAK_GLASS)
        for each in status.findings
    )


@dataclass
class Known:
    runtime: Runtime
    kind: Kind
    config: Config
    state: State
    behind: bool  # the stored state may lack something

    @staticmethod
    def load(runtime: Runtime, resource: str) -> "Known":
        kind = kind_of(resource)
        assert kind
        stored = runtime.resources.load(kind.name, resource)
        # Version 0.1.0 did not store the kept values.
        older = not stored.state.shown.kept and (
            has_held(stored.state.shown.status) or stored.config.adopted.keys() & stored.config.accepted.keys()
        )
        # Version 0.2.0 stored quarantined values among them.
        shown = stored.state.shown
        kept = tuple(each for each in shown.kept if each.why in PROTECTING)
        behind = bool(stored.journal or older or kept != shown.kept or not shown.status)
        return Known(runtime, kind, stored.config, replace(stored.state, shown=replace(shown, kept=kept)), behind)

    def read_live(self, cloud: Cloud) -> str | None:
        """Brings it up to date. Gives the reason if it could not."""
        seen = preview_stored(self.runtime, cloud, self.kind, self.config.resource)
        if (assessment := seen.assessment) is None:
            return " ".join(each.message for each in seen.record.findings)
        live, kept = assessment.live, kept_values(seen.inputs, assessment)
        read = replace(self.state.read, values=live.values if live.exists else {}, memory=live.memory)
        shown = replace(
            self.state.shown, status=seen.record, kept=kept, displaced=displaced_values(assessment, kept)
        )
        self.state = replace(self.state, read=read, shown=shown)
        return None

    def address(self, tool: Tool) -> str | None:
        address: str | None = self.config.main.body.get("address") if self.config.main else None
        return address if address and tool_of(address) is tool else None

    def change(self, kept: KeptValue) -> str:
        if kept.atom == EXISTS:
            return f"the {self.kind.noun} was deleted"
        name, _, member = kept.atom.partition(":")
        said = (
            f"{clip(member, 400)} was {'added to' if kept.value else 'removed from'} {name}"
            if is_member(kept.atom)
            else f"{name} was set to {clip(show(kept.value), 400)}"
        )
        return by_name(said, self.kind.access.names(self.state.read.memory) if self.kind.access else {})

    def provenance(self, kept: KeptValue) -> dict[str, Any]:
        version = self._acceptances.get((kept.atom, kept.time)) if kept.why == ACCEPTED else None
        return {
            "by": kept.actor and who(kept.actor),
            "at": iso(kept.time) if kept.time else None,
            "why": kept.why,
            "accepted_by": version and version.actor and who(version.actor),
            "reason": version and version.trigger.reason,
        }

    def story(self, kept: KeptValue) -> str:
        facts = self.provenance(kept)
        made = f"{self.change(kept)}{f' by {by}' if (by := facts['by']) else ''}"
        if kept.why != ACCEPTED:
            at = f" at {facts['at']}" * bool(facts["at"])
            why = REASONS.get(kept.why, "a person has to decide").format(noun=self.kind.noun)
            return f"{made}{at}. It is held, because {why}."
        reason = f": {facts['reason']}" if facts["reason"] else "."
        return f"{made}. {facts['accepted_by'] or 'An operator'} accepted it at {facts['at']}{reason}"

    def patch(self, kept: tuple[KeptValue, ...], tool: Tool, address: str | None) -> list[str]:
        if any(each.atom == EXISTS for each in kept):
            return [
                *written(
                    [Edit(None, note=f"Remove the {self.kind.noun} from the code.")],
                    tool,
                    self.config.resource,
                    None,
                )
            ]
        wanted = Wanted(self.config, kept, overlay(self.state.read.values, self.state.shown.displaced), self.state)
        patcher = PATCHERS.get(self.kind.name)
        edits = patcher(wanted, tool) if patcher else (by_hand(wanted, name) for name in wanted.fields)
        return [*written(edits, tool, self.config.resource, address)]

    @cached_property
    def _acceptances(self) -> dict[tuple[str, float], Version]:
        """The version of the config that first had each accepted value."""
        wanted = {(atom, each.time) for atom, each in self.config.accepted.items()}
        found: dict[tuple[str, float], Version] = {}
        for version in self.runtime.configs.versions(self.config.resource):
            if not (present := wanted & {(atom, each.time) for atom, each in version.config.accepted.items()}):
                break
            found |= dict.fromkeys(present, version)
        return found


def kept_json(known: Known, kept: KeptValue) -> dict[str, Any]:
    member = {"member": kept.atom.partition(":")[2]} if is_member(kept.atom) else {}
    return {"field": field_of(kept.atom), **member, "value": kept.value, **known.provenance(kept)}
