"""The two ways in which AWS's APIs let a field be written, and a kind's writes from those."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, Protocol

from idwarden.kinds.exchange import Comparison, F, Step, Unsafe, original_key
from idwarden.kinds.protocol import NO_WAY, Grant, Removal, Restores, Writes
from idwarden.kinds.table.fields import FieldTable
from idwarden.kinds.table.unlisted import is_under
from idwarden.model.values import EXISTS, Difference, Values, by_field, field_of, is_unlisted, overlay
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.redaction import has_redaction

NOT_KEPT = "Only a digest of the earlier value is kept. Set it with the tool that manages it."
CREDENTIAL = "That needs a URL with a credential, which idwarden does not keep. Use the tool that manages it."


class Way(Protocol[F]):
    def covers(self, difference: Difference) -> bool: ...

    def steps(self, comparison: Comparison[F]) -> list[Step]:
        """Is given only the differences that it covers, and at least one. May raise `Unsafe`."""

    def together(self, comparison: Comparison[F], difference: Difference) -> list[Difference]:
        """Those that are written in one call with this one."""


@frozen
class ReplaceAll(Generic[F]):
    """One call sends every field, or all of the `only` ones. `params` gets them as they should be."""

    service: str
    operation: str
    params: Callable[[Comparison[F], Values], dict[str, Any]]  # may raise `Unsafe`
    only: tuple[str, ...] | None = None
    unlisted: tuple[str, ...] = ()  # the API paths outside the table that it sends too

    @property
    def operations(self) -> tuple[str, ...]:
        return (self.operation,)

    def covers(self, difference: Difference) -> bool:
        if is_unlisted(difference.atom):
            return is_under(difference.atom, self.unlisted)
        return self.only is None or difference.field in self.only

    def together(self, comparison: Comparison[F], difference: Difference) -> list[Difference]:
        return [*filter(self.covers, comparison.differences)]

    def steps(self, comparison: Comparison[F]) -> list[Step]:
        found = comparison.differences
        values = overlay(comparison.live.values, {each.atom: each.desired for each in found})
        resent = self.only or tuple(name for name in values if name != EXISTS)
        description, atoms = f"set {', '.join(by_field(found))}", tuple(each.atom for each in found)
        params = self.params(comparison, values)
        return [Step(description, self.service, self.operation, params, resends=resent, atoms=atoms)]


@frozen
class PerMember(Generic[F]):
    """One call adds or removes one member of a set, or sets or clears a scalar."""

    service: str
    field: str
    noun: str
    add: str
    remove: str
    params: Callable[[Comparison[F], Difference], dict[str, Any]]  # may raise `Unsafe`
    slot_of: Callable[[str], str] = lambda member: member  # adding a member replaces the one in its slot

    @property
    def operations(self) -> tuple[str, ...]:
        return self.add, self.remove

    def covers(self, difference: Difference) -> bool:
        return difference.field == self.field

    def together(self, comparison: Comparison[F], difference: Difference) -> list[Difference]:
        slot = self.slot_of(difference.member)
        return [each for each in comparison.differences if self.covers(each) and self.slot_of(each.member) == slot]

    def steps(self, comparison: Comparison[F]) -> list[Step]:
        """Removing comes first, to make room."""
        slots: dict[str, list[Difference]] = {}
        for each in sorted(comparison.differences, key=lambda each: bool(each.desired)):
            slots.setdefault(self.slot_of(each.member), []).append(each)
        return [
            Step(
                f"{'add' if found[-1].desired else 'remove'} {self.noun} {slot}".strip(),
                self.service,
                self.add if found[-1].desired else self.remove,
                self.params(comparison, found[-1]),
                atoms=tuple(each.atom for each in found),
            )
            for slot, found in slots.items()
        ]


def writes(
    *ways: Way[F],
    fields: FieldTable | None = None,
    refuses: Callable[[Comparison[F], Difference], str | None] = lambda comparison, difference: None,
    shut: Callable[[Values], Values] | None = None,
    removal: Removal[F] | None = None,
) -> Writes[F]:
    """`refuses` says why a single difference cannot be written, where a way would have to give up all of them."""

    def plan(comparison: Comparison[F]) -> list[Step]:
        shares = ((way, [*filter(way.covers, comparison.differences)]) for way in ways)
        return [step for way, own in shares if own for step in way.steps(replace(comparison, differences=own))]

    def alone(comparison: Comparison[F], difference: Difference) -> str | None:
        if is_unlisted(difference.atom) and difference.desired is not None:
            return None if original_key(difference.atom, difference.desired) in comparison.originals else NOT_KEPT
        if difference.desired and has_redaction([difference.member, difference.desired], comparison.live.urls):
            return CREDENTIAL
        return refuses(comparison, difference)

    def obstacle(comparison: Comparison[F], difference: Difference) -> str | None:
        if (way := next((each for each in ways if each.covers(difference)), None)) is None:
            return NOT_KEPT if is_unlisted(difference.atom) else NO_WAY
        if reason := alone(comparison, difference):
            return reason
        found = [each for each in way.together(comparison, difference) if not alone(comparison, each)]
        try:
            steps = way.steps(replace(comparison, differences=found))
        except Unsafe as unsafe:
            return " ".join(filter(None, (unsafe.finding.message, unsafe.finding.fix)))
        return CREDENTIAL if any(has_redaction(each.params, comparison.live.urls) for each in steps) else None

    def slot_of(atom: str) -> str:
        name, member = field_of(atom), atom.partition(":")[2]
        return f"{name}:{fields[name].type.slot_of(member)}" if fields and name in fields and member else atom

    return Writes(plan, obstacle, slot_of, shut, removal)


def restores(resources: tuple[str, ...], ways: Iterable[ReplaceAll[F] | PerMember[F]]) -> Restores[F]:
    """The right of idwarden's own role to make these calls on those ARNs."""
    actions = tuple(f"{way.service}:{operation}" for way in ways for operation in way.operations)
    return Restores((Grant(actions, resources),))
