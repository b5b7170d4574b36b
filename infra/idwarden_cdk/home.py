"""The whole deployment, in the home account."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from aws_cdk import Aws, CfnOutput, Stack, Token
from aws_cdk import aws_ssm as ssm
from constructs import Construct

from idwarden.deployment.settings import DEPLOYMENT_PARAMETER, Route, Settings, Timing
from idwarden.deployment.version import VERSION
from idwarden.model import Severity
from idwarden.model.values import digest
from idwarden.primitives.durations import parse_duration
from idwarden_cdk.access import Access
from idwarden_cdk.entrance import Entrance
from idwarden_cdk.functions import Functions, as_text
from idwarden_cdk.member import member_template, member_version
from idwarden_cdk.messaging import Messaging
from idwarden_cdk.monitoring import Monitoring
from idwarden_cdk.reach import Reach
from idwarden_cdk.settings import CHANNELS, IdwardenSettings
from idwarden_cdk.storage import Storage


class Idwarden(Construct):
    """An account takes one, because its names are fixed. Renaming it, or a parent, would replace the tables."""

    def __init__(self, scope: Construct, id: str, *, settings: IdwardenSettings | None = None) -> None:
        super().__init__(scope, id)
        self.settings = settings or IdwardenSettings()
        self.storage = Storage(self, "Storage", self.settings)
        self.messaging = Messaging(self, "Messaging", self.settings)
        self.reach = Reach(self, "Reach", self.settings)
        runtime = self._runtime_settings()
        self.functions = Functions(self, "Functions", runtime, self.storage, self.messaging, self.reach.home_region)
        self.entrance = Entrance(self, "Entrance", self.functions.control, self.reach.home_region)
        self.monitoring = Monitoring(self, "Monitoring", self.messaging, self.functions)
        parameter = ssm.StringParameter(
            self,
            "Deployment",
            parameter_name=DEPLOYMENT_PARAMETER,
            description="How the idwarden CLI finds this deployment",
            tier=ssm.ParameterTier.INTELLIGENT_TIERING,
            string_value=as_text(
                replace(runtime, control_url=self.entrance.url, audiences=_audiences(self.settings))
            ),
        )
        self.access = Access(
            self, "Access", self.functions.relay, self.storage, self.messaging, self.entrance, parameter
        )

        # The function learns of new settings first, so that a rule which they take away is not missed.
        self.reach.node.add_dependency(self.messaging.bus, self.functions.reconcile)
        # These come last and go first, so that neither installing nor removing looks like tampering.
        for listener in (self.messaging.intake, self.functions.schedule):
            listener.node.add_dependency(*self.reach.unconditional)
        self.functions.schedule.node.add_dependency(self.messaging.intake)
        self.monitoring.silence.node.add_dependency(self.functions.schedule)

    def write_member_template(self, folder: str | Path) -> Path:
        account = Stack.of(self).account
        template = member_template(
            self.settings, None if Token.is_unresolved(account) else account, self.reach.home_region
        )
        path = Path(folder, "idwarden-member.json")
        path.write_text(json.dumps(template) + "\n", encoding="utf-8")
        return path

    def _runtime_settings(self) -> Settings:
        chosen = self.settings
        return Settings(
            account=Aws.ACCOUNT_ID,
            region=Aws.REGION,
            organization_id=chosen.organization_id,
            ous=tuple(chosen.ous),
            excluded_accounts=tuple(chosen.excluded_accounts),
            include_management_account=chosen.include_management_account,
            directory_account=chosen.directory_account,
            regions=tuple(chosen.regions),
            unguarded_regions=tuple(chosen.unguarded_regions),
            operators=tuple(chosen.operators),
            kinds=tuple(chosen.kinds),
            restorable=tuple(chosen.restorable_kinds),
            identity_center_account=chosen.identity_center_account,
            identity_center_region=chosen.identity_center_region,
            expected_issuers=tuple(chosen.expected_issuers),
            sweep_interval=parse_duration(chosen.sweep_interval),
            retention_days=chosen.retention_days,
            restore_limit=chosen.restore_limit,
            timing=Timing(settle=parse_duration(chosen.settle_period)),
            version=VERSION,
            member_version=member_version(chosen),
            routes=self.messaging.routes,
            archive_bucket=self.storage.archive.bucket_name if self.storage.archive else None,
        )


def _audiences(settings: IdwardenSettings) -> tuple[Route, ...]:
    """An address may hold a token, so only its digest is kept."""
    members: dict[Route, list[str]] = {}
    for each in settings.subscribers:
        channel = next(name for name in CHANNELS if getattr(each, name))
        filters = tuple(each.owners), tuple(each.kinds), tuple(each.accounts)
        route = Route("", channel, Severity(each.min_severity), *filters)
        members.setdefault(route, []).append(digest([channel, getattr(each, channel)], 6))
    return tuple(replace(route, members=tuple(digests)) for route, digests in members.items())


class IdwardenStack(Stack):
    def __init__(
        self, scope: Construct, id: str, *, settings: IdwardenSettings | None = None, **options: Any
    ) -> None:
        super().__init__(scope, id, **options)
        self.idwarden = Idwarden(self, "Idwarden", settings=settings)
        CfnOutput(self, "AlertTopic", value=self.idwarden.messaging.alerts.topic_arn)
        CfnOutput(self, "AlarmTopic", value=self.idwarden.messaging.alarms.topic_arn)
        CfnOutput(self, "ViewerPolicy", value=self.idwarden.access.viewer.managed_policy_arn)
        CfnOutput(self, "AuditorPolicy", value=self.idwarden.access.auditor.managed_policy_arn)
        CfnOutput(self, "OperatorPolicy", value=self.idwarden.access.operator.managed_policy_arn)
