"""Each live way into a role, and whether the perimeter may keep it open."""

from collections.abc import Iterator
from dataclasses import dataclass

from idwarden.aws.policies import Statement
from idwarden.aws.trust import fences_out_strangers, lets_in
from idwarden.kinds.role_trust import wording
from idwarden.kinds.role_trust.reading import NAME
from idwarden.kinds.role_trust.statements import TRUST, statement_in
from idwarden.model import GLOBAL, Standing
from idwarden.model.values import member_atom
from idwarden.runtime import Runtime
from idwarden.store.state import State
from idwarden.store.sweeps import SweepScope, progress_of
from idwarden_cli.terminal import working_through


@dataclass(frozen=True)
class WayIn:
    role: str
    statement: Statement
    is_quarantined: bool
    breaks_tenant_rule: bool  # some way into its role does, and no waiver excuses that

    @property
    def who(self) -> str:
        return wording.who(self.statement).rstrip(",")


def ways_in(runtime: Runtime) -> list[WayIn]:
    roles = [each.resource for each in runtime.index.statuses() if each.kind == NAME]
    states = working_through("Reading", roles, runtime.resources.state, parallel=False)
    return [way for role, state in zip(roles, states, strict=True) for way in _ways_of(role, state)]


def has_read_roles(runtime: Runtime, account: str) -> bool:
    return bool(progress_of(runtime.table, SweepScope(account, GLOBAL, NAME)).value.inventoried)


def _ways_of(role: str, state: State) -> Iterator[WayIn]:
    findings = [each for each in (state.shown.status.findings if state.shown.status else ()) if each.matters]
    untrusted = [each for each in findings if each.actor is None or each.actor.standing != Standing.BREAK_GLASS]
    # An outsider made it, or opened it before it had ever been read.
    is_made = any(each.code.startswith("outsider_") and each.field is None for each in untrusted)
    is_edited = any((each.actor or each.field == TRUST) and "rule" not in each.details for each in untrusted)
    ledger = state.ledger
    settled = ledger.base.keys() - ledger.origins.keys() | {each.atom for each in state.shown.kept}
    members = state.read.values.get(TRUST, ())
    is_fenced = any(fences_out_strangers(statement_in(each)) for each in members)
    for member in members:
        statement = statement_in(member)
        if lets_in(statement) and not (is_fenced and statement.principals("AWS") == ["*"]):
            is_quarantined = is_made or (is_edited and member_atom(TRUST, member) not in settled)
            yield WayIn(role, statement, is_quarantined, any(each.code == "oidc_tenant" for each in findings))
