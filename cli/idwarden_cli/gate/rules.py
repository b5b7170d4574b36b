"""The rules and the built-in checks that a resource would break, and those that cannot be told."""

from collections.abc import Iterator
from typing import Any

from idwarden.engine.record.finding_notes import with_fix
from idwarden.kinds.protocol import Kind
from idwarden.model import Finding, Severity, path_of
from idwarden.model.values import Values
from idwarden.policy.expressions import top_level_fields
from idwarden.policy.resolution import Policy
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import series
from idwarden_cli.gate.findings import Forecast, not_known, why_unknown
from idwarden_cli.gate.registry import CHECKS


class _Observed(dict[str, Any]):
    """Values that note which of them a check asks for."""

    def __init__(self, values: Values) -> None:
        super().__init__(values)
        self.asked: set[str] = set()

    def get(self, name: str, default: Any = None) -> Any:
        self.asked.add(name)
        return super().get(name, default)

    def __getitem__(self, name: str) -> Any:
        self.asked.add(name)
        return super().__getitem__(name)


class Rules:
    def __init__(self, kind: Kind, resource: str, policy: Policy, now: float) -> None:
        self._kind, self._resource, self._policy, self._now = kind, resource, policy, now

    def broken(self, forecast: Forecast) -> Iterator[Finding]:
        """One that is broken already, in values that the plan leaves alone, is only a remark."""
        already = {each.identity for _, found, _ in self._judged(forecast.live) for each in found}
        edited = {name for name, value in forecast.after.items() if value != forecast.live.get(name)}
        for name, found, asked in self._judged(forecast.after):
            for each in found:
                stays = each.identity in already and edited.isdisjoint(
                    [each.field] if each.field in asked else asked
                )
                yield (
                    replace(each, severity=Severity.INFO, message=f"{each.message} That is so already.")
                    if stays
                    else with_fix(each)
                )
            asked |= {each for each in forecast.unknown if each.partition(".")[0] in asked}
            unseen = {field: why for field in sorted(asked) if (why := why_unknown(forecast.unknown, field))}
            if unseen and forecast.changes and all(each.identity in already for each in found):
                reasons = series([f"{field} {why}" for field, why in unseen.items()])
                yield not_known(f"The gate cannot tell whether this breaks {name}: {reasons}.", name, min(unseen))

    def _judged(self, values: Values) -> Iterator[tuple[str, list[Finding], set[str]]]:
        """Each check's name, its findings, and the fields on which they depend."""
        if not values:
            return
        values = values | ({"name": path_of(self._resource)} if self._kind.is_role else {})
        if checks := CHECKS.get(self._kind.name):
            yield "a built-in check", [*checks.standing(self._resource, seen := _Observed(values))], seen.asked
        for rule in self._policy.rules:
            found = replace(self._policy, rules=(rule,)).violations(
                self._kind, seen := _Observed(values), now=self._now
            )
            yield (
                rule["name"],
                found,
                _read_by(rule["violated_when"], values) if "violated_when" in rule else seen.asked,
            )


def _read_by(expression: str, values: Values) -> set[str]:
    named = {each.removesuffix("_seconds") for each in top_level_fields(expression)}
    return named | {each for each in values if each.partition(".")[0] in named}
