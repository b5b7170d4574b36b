"""After an alert of one actor's grant, their further grants of that sort wait for one alert in each window."""

from idwarden.model import Actor, Finding, Severity
from idwarden.model.actors import person_in, principal_of
from idwarden.notices.facts import Edit, NewAccess, Reviewed
from idwarden.primitives.frozen import replace
from idwarden.store.announced import Gathered
from idwarden.store.state import Gathering

_MOST_FINDINGS = 30


def key_of(edit: Edit) -> str:
    """The caller, the severity, the field, and whether it adds to that or takes away."""
    what = [f"{each.field} {each.live is not False}" for each in edit.differences[:1]]
    return " ".join([edit.actor.identity if edit.actor else "", edit.severity, *what])


class Gatherings:
    def __init__(self, stored: dict[str, Gathering], window: float, now: float) -> None:
        self._window, self._now = window, now
        self.open = {key: each for key, each in stored.items() if each.calls or not self._is_due(each)}
        self.released: list[Gathering] = []

    @property
    def deadlines(self) -> list[float]:
        return [each.alerted_at + self._window for each in self.open.values() if each.calls]

    def start(self, edit: Edit) -> None:
        if edit.single_grant and edit.actor and edit.trigger:
            self.open.setdefault(key_of(edit), Gathering(edit.actor, edit.trigger, edit.severity, self._now))

    def add(self, edit: Edit) -> None:
        earlier = self.open[key_of(edit)]
        self.open[key_of(edit)] = replace(
            earlier,
            actor=edit.actor or earlier.actor,
            trigger=edit.trigger or earlier.trigger,
            calls=earlier.calls + 1,
            before={each.atom: each.desired for each in edit.differences} | earlier.before,
            after=earlier.after | {each.atom: each.live for each in edit.differences},
        )

    def release(self, overruled: frozenset[str]) -> None:
        for key, each in list(self.open.items()):
            # Whoever has just revoked a critical grant believes that it is over, so the next one must not wait.
            is_over = each.severity is Severity.CRITICAL and each.actor.identity in overruled
            if each.calls and (is_over or self._is_due(each)):
                self.released.append(each)
                self.open[key] = Gathering(each.actor, each.trigger, each.severity, self._now)
            if is_over:
                del self.open[key]

    def atoms_covering(self, finding: Finding) -> set[str]:
        """Those of the finding's atoms that a gathered alert, at least as grave, is going to tell of."""
        atoms: set[str] = set()
        for each in (*self.open.values(), *self.released):
            if finding.severity.rank <= each.severity.rank:
                atoms |= each.after.keys() & finding.atoms
        return atoms

    def _is_due(self, gathering: Gathering) -> bool:
        return self._now >= gathering.alerted_at + self._window


class NewAdministrators:
    """The same for the administrators that one actor makes, on any resource and in any account."""

    def __init__(self, reviewed: Reviewed, window: float, now: float) -> None:
        self._resource, self._window, self._now = reviewed.resource, window, now
        self.open: dict[str, Gathered] = {}
        self.released: list[Gathered] = []
        for key, each in reviewed.gathered.items():
            if now < each.alerted_at + window or each.resource not in (None, self._resource):
                self.open[key] = each
            elif each.findings:
                self.released.append(each)
                self.open[key] = Gathered(now)

    def has_alerted(self, new: NewAccess) -> bool:
        earlier = self.open.get(_actor_key(new.actor)) if new.actor else None
        return earlier is not None and self._now < earlier.alerted_at + self._window

    def start(self, new: NewAccess) -> None:
        if new.actor:
            self.open.setdefault(_actor_key(new.actor), Gathered(self._now))

    def add(self, new: NewAccess, findings: list[Finding]) -> None:
        assert new.actor
        earlier = self.open[key := _actor_key(new.actor)]
        every = (*earlier.findings, *findings)
        self.open[key] = replace(
            earlier,
            resource=earlier.resource or self._resource,
            trigger=earlier.trigger or new.trigger,
            actor=earlier.actor or new.actor,
            findings=every[:_MOST_FINDINGS],
            more=earlier.more + len(every[_MOST_FINDINGS:]),
            accounts=tuple(
                sorted({*earlier.accounts, *(id for each in findings for id in each.details["accounts"])})
            ),
        )


def _actor_key(actor: Actor) -> str:
    """A pipeline has a role of the same name in each account, and a new session for each run."""
    principal = principal_of(actor.arn)
    return " ".join(filter(None, (principal[2] if principal else actor.arn, person_in(actor.arn))))
