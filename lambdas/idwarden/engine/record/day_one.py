"""While nobody is trusted, a pipeline is an outsider too. So each alert says how to trust its caller. Pure."""

from idwarden.model import NOBODY_TRUSTED, Actor, Record, Standing
from idwarden.model.actors import principal_of, shared_role_warning
from idwarden.policy.resolution import Policy
from idwarden.primitives.frozen import replace


def with_trust_advice(policy: Policy, record: Record) -> Record:
    if policy.trusted_deployers or not record.alert:
        return record
    record, findings = replace(record, details=record.details | {NOBODY_TRUSTED: True}), list(record.findings)
    told = [index for index, each in enumerate(findings) if each.matters]
    if told and record.actor and policy.standing(record.actor) is Standing.OUTSIDER:
        first = min(told, key=lambda index: (not findings[index].new, -findings[index].severity.rank))
        fix = "  ".join(filter(None, (findings[first].fix, _advice(record.actor))))
        findings[first] = replace(findings[first], fix=fix)
    return replace(record, findings=tuple(findings))


def _advice(actor: Actor) -> str:
    arn = actor.role or actor.arn
    if principal_of(arn) is None or ":federated-user/" in actor.arn or shared_role_warning(arn):
        return "Nobody is trusted yet. Name your pipelines' own roles in the trusted_deployers of a Defaults."
    return f"Nobody is trusted yet. If this is a pipeline, add {arn} to the trusted_deployers of a Defaults."
