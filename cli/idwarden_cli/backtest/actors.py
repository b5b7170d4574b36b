"""Who makes the calls, and which of them a `Defaults` document could trust."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from idwarden.config.documents import Body
from idwarden.model import Actor
from idwarden.model.actors import check_pattern, principal_of, shared_role_warning
from idwarden.primitives.clock import iso
from idwarden_cli.backtest.history import Step

DEPLOYING_TOOLS = {"cloudformation", "opentofu", "pulumi", "terraform"}
_MOST_PATTERNS, _ACCOUNTS_FOR_A_STAR = 100, 3


@dataclass
class Caller:
    role: str
    calls: int = 0
    refused: int = 0
    kinds: set[str] = field(default_factory=set)
    tools: Counter[str] = field(default_factory=Counter)
    accounts: set[str] = field(default_factory=set)
    last: float = 0
    alerts: int = 0

    def count(self, call: list[Step]) -> None:
        change = call[0].change
        self.calls += not change.refusal
        self.refused += bool(change.refusal)
        self.kinds.update(step.kind.name for step in call)
        self.tools[change.actor.via if change.actor else "api"] += 1
        self.accounts.add(change.resource[:12])
        self.last = change.time

    @property
    def doubt(self) -> str | None:
        """Why it is not suggested as a deployer."""
        if ":role/" not in self.role or not _is_pattern(self.role):
            return "it is not a role"
        if shared_role_warning(self.role):
            return "many people or pipelines share this role"
        if others := sorted(self.tools.keys() - DEPLOYING_TOOLS):
            return f"it makes calls through {' and '.join(others)}"
        return None if self.calls else "AWS refused all of its calls"

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "kinds": sorted(self.kinds),
            "tools": dict(self.tools.most_common()),
            "accounts": sorted(self.accounts),
            "last": iso(self.last),
            "not_suggested_because": self.doubt,
        }


def role_name(actor: Actor | None) -> str:
    """All sessions of a role are one caller."""
    if actor is None:
        return "unknown"
    return actor.arn if ":federated-user/" in actor.arn else actor.role or actor.arn


def suggested_defaults(callers: list[Caller]) -> Body:
    """A name stands for every account only if it deploys in several, and is in doubt in none."""
    by_name: dict[str, list[Caller]] = {}
    for caller in callers:
        if (principal := principal_of(caller.role)) and principal[1] == "role":
            by_name.setdefault(principal[2], []).append(caller)
    patterns = []
    for name, alike in sorted(by_name.items(), key=lambda pair: -sum(each.calls for each in pair[1])):
        everywhere = len(alike) >= _ACCOUNTS_FOR_A_STAR and not any(each.doubt for each in alike)
        star = f"{alike[0].role.partition(':iam:')[0]}:iam::*:role/{name}"
        patterns += [star] if everywhere else [each.role for each in alike if not each.doubt]
    trusted = {"trusted_deployers": sorted(patterns[:_MOST_PATTERNS])} if patterns else {}
    return {"kind": "Defaults", "name": "everything", "mode": "alert", **trusted, "new_resources": "baseline"}


def _is_pattern(role: str) -> bool:
    try:
        return "*" not in check_pattern(role)
    except ValueError:
        return False
