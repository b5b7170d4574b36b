"""The two ways in which AWS's APIs let a field be written."""

from collections.abc import Callable
from typing import Any, Generic

from idwarden.kinds.exchange import Comparison, F, Step
from idwarden.kinds.protocol import Grant, Restores
from idwarden.model.values import EXISTS, Values, by_field, overlay
from idwarden.primitives.frozen import frozen


@frozen
class ReplaceAll(Generic[F]):
    """One call sends every field, or the whole of the `only` one. `params` gets them as they should be."""

    operation: str
    params: Callable[[Comparison[F], Values], dict[str, Any]]  # may raise `Unsafe`
    only: str | None = None

    @property
    def operations(self) -> tuple[str, ...]:
        return (self.operation,)

    def steps(self, service: str, comparison: Comparison[F]) -> list[Step]:
        if not (found := [each for each in comparison.differences if self.only in (None, each.field)]):
            return []
        values = overlay(comparison.live.values, {each.atom: each.desired for each in found})
        resent = (self.only,) if self.only else tuple(name for name in values if name != EXISTS)
        description, atoms = f"set {', '.join(by_field(found))}", tuple(each.atom for each in found)
        return [
            Step(description, service, self.operation, self.params(comparison, values), resends=resent, atoms=atoms)
        ]


@frozen
class PerMember(Generic[F]):
    """One call adds or removes one member of a set."""

    field: str
    noun: str
    add: str
    remove: str
    params: Callable[[Comparison[F], str], dict[str, Any]]

    @property
    def operations(self) -> tuple[str, ...]:
        return self.add, self.remove

    def steps(self, service: str, comparison: Comparison[F]) -> list[Step]:
        """Removing comes first, to make room."""
        found = sorted(
            (each for each in comparison.differences if each.field == self.field), key=lambda each: each.desired
        )
        return [
            Step(
                f"{'add' if each.desired else 'remove'} {self.noun} {each.member}",
                service,
                self.add if each.desired else self.remove,
                self.params(comparison, each.member),
                atoms=(each.atom,),
            )
            for each in found
        ]


def restores(service: str, resources: tuple[str, ...], *writes: ReplaceAll[F] | PerMember[F]) -> Restores[F]:
    """The right to make these calls on those ARNs, and the plan that uses them."""
    actions = tuple(f"{service}:{operation}" for each in writes for operation in each.operations)
    return Restores(
        (Grant(actions, resources),), lambda found: [step for each in writes for step in each.steps(service, found)]
    )
