"""Which outsiders' changes a plan would clear, because it trusts their authors."""

from dataclasses import dataclass

from idwarden.aws.cloud import Cloud
from idwarden.config.documents import Config, Document
from idwarden.engine.inputs import Inputs
from idwarden.engine.read.request import policy_for
from idwarden.kinds import KINDS
from idwarden.model import Place, Record, Standing
from idwarden.policy.resolution import Policy
from idwarden.store.state import LastRead, State


@dataclass(frozen=True)
class Cleared:
    role: str
    resource: str
    change: str


def cleared_by(
    cloud: Cloud,
    status: Record,
    before: tuple[Config, tuple[Document, ...]],
    after: tuple[Config, tuple[Document, ...]],
) -> list[Cleared]:
    """Each side is the resource's config, and the policies."""

    def policy(config: Config, policies: tuple[Document, ...]) -> Policy:
        unknown = Policy(Place.of(status.resource).account)
        inputs = Inputs(KINDS[status.kind], cloud.settings, config, State(LastRead(status.name)), unknown)
        return policy_for(cloud, policies, inputs, None)

    old, new = policy(*before), policy(*after)
    kind = KINDS[status.kind]
    # Even a deployer's new one stays a finding, unless a rule says which ones are allowed.
    allowed = not kind.must_be_declared or any(
        rule.get("check") == each.code for rule in new.rules for each in kind.rules
    )
    return [
        Cleared(actor.role or actor.arn, status.resource, finding.message)
        for finding in status.findings
        if finding.matters and "rule" not in finding.details and (actor := finding.actor)
        if allowed or finding.code != "undeclared_provider"
        if new.standing(actor) is Standing.DEPLOYER and old.standing(actor) is not Standing.DEPLOYER
    ]
