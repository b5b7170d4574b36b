"""The organization: every call comes in here, is authorized, answered, and logged as CloudTrail would."""

import json
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from random import Random
from typing import Any
from uuid import UUID

from botocore import xform_name
from botocore.validate import ParamValidator

from idwarden.aws.calls import AwsError, Call, Reply
from idwarden.deployment.settings import DEPLOYMENT_PARAMETER, Settings
from idwarden.primitives.clock import Clock
from idwarden.primitives.codec import decode, encode
from idwarden_cli.sandbox import permissions
from idwarden_cli.sandbox.deployment import Deployment, Site, shipped_blueprint
from idwarden_cli.sandbox.environment import Options
from idwarden_cli.sandbox.functions import Functions
from idwarden_cli.sandbox.moto_bridge import call_moto, reset_moto, service_model
from idwarden_cli.sandbox.policies import allows
from idwarden_cli.sandbox.request import Identity, Json, Request, denied
from idwarden_cli.sandbox.services.account import Account
from idwarden_cli.sandbox.services.cloudformation import CloudFormation
from idwarden_cli.sandbox.services.cloudtrail import CloudTrail
from idwarden_cli.sandbox.services.cognito import Cognito
from idwarden_cli.sandbox.services.dynamodb import DynamoDB
from idwarden_cli.sandbox.services.eventbridge import EventBridge
from idwarden_cli.sandbox.services.iam import Iam
from idwarden_cli.sandbox.services.iam_policies import HeldPolicies, ManagedPolicies
from idwarden_cli.sandbox.services.iam_roles import Roles
from idwarden_cli.sandbox.services.iam_users import Users
from idwarden_cli.sandbox.services.identity_center import IdentityCenter
from idwarden_cli.sandbox.services.identity_pools import IdentityPools
from idwarden_cli.sandbox.services.identity_store import IdentityStore
from idwarden_cli.sandbox.services.instance import InstanceSettings
from idwarden_cli.sandbox.services.organization_policies import OrganizationPolicies
from idwarden_cli.sandbox.services.organizations import HOME, ORGANIZATION_ID, Organizations
from idwarden_cli.sandbox.services.saml import SamlProviders
from idwarden_cli.sandbox.services.security_hub import SecurityHub
from idwarden_cli.sandbox.services.sns import Sns
from idwarden_cli.sandbox.services.sqs import Sqs
from idwarden_cli.sandbox.services.ssm import Ssm
from idwarden_cli.sandbox.services.sts import Sts
from idwarden_cli.sandbox.services.user_pools import UserPools

REGION = "us-east-1"
ADMINISTRATOR = Identity(HOME, "admin")
_IAM_PARTS = (Roles, Users, ManagedPolicies, HeldPolicies)
Proceed = Callable[[], Reply]


class World:
    def __init__(self, clock: Clock, options: Options | None = None) -> None:
        reset_moto()
        self.clock = clock
        self.options = options = options or Options()
        self.random = Random(options.seed)
        self.lock = threading.RLock()
        self.deployment = Deployment(
            options.blueprint or shipped_blueprint(), HOME, REGION, f"{options.url}/control/"
        )
        self.denied_regions: set[tuple[str, str]] = set()  # by a service control policy, as account and region
        # Sees every call, and may fail it before or after it takes effect.
        self.intercept: Callable[[Request, Proceed], Reply] = lambda request, proceed: proceed()

        self.organizations = Organizations(self)
        self.account = Account()
        self.sts = Sts(self, self.organizations)
        self.iam = Iam(self)
        self.organization_policies = OrganizationPolicies(self, self.organizations, self.iam.entities)
        self.saml = SamlProviders(self)
        self.user_pools = UserPools(self)
        self.cognito = Cognito(self, self.user_pools)
        self.identity_pools = IdentityPools(self)
        self.identity_center = IdentityCenter(self, self.organizations, self.iam)
        self.instance = InstanceSettings(self, self.organizations.management, self.identity_center.admit)
        self.identity_store = IdentityStore(self)
        self.security_hub = SecurityHub(self)
        self.ssm = Ssm(self)
        self.dynamodb = DynamoDB(self)
        self.sqs = Sqs(self)
        self.sns = Sns(self)
        self.eventbridge = EventBridge(self, self.sts, self.sqs)
        self.cloudtrail = CloudTrail(self, self.organizations, self.eventbridge)
        self.functions = Functions(self, self.sts, self.sqs, self.dynamodb)
        self._services: dict[str, tuple[object, ...]] = {
            "account": (self.account,),
            "cloudformation": (CloudFormation(self),),
            "cloudtrail": (self.cloudtrail,),
            "cognito-identity": (self.identity_pools,),
            "cognito-idp": (self.cognito, self.user_pools),
            "dynamodb": (self.dynamodb,),
            "events": (self.eventbridge,),
            "iam": (self.iam, self.saml, *(each(self.iam.entities) for each in _IAM_PARTS)),
            "identitystore": (self.identity_store,),
            "lambda": (self.account,),
            "organizations": (self.organizations, self.organization_policies),
            "securityhub": (self.security_hub,),
            "sns": (self.sns,),
            "sqs": (self.sqs,),
            "ssm": (self.ssm,),
            "sso-admin": (self.identity_center, self.instance),
            "sts": (self.sts,),
            "wafv2": (self.user_pools,),
        }
        self._key = self.deployment.home.of_type("KMS::Key")[0]["Arn"]
        self._texts: dict[int, tuple[object, str]] = {}  # by the ID of a role's policies: those, and their JSON
        published = self.adjusted(self.deployment.home.of_type("SSM::Parameter")[0]["Value"])
        self.settings = decode(Settings, json.loads(published))
        self.ssm.put_parameter(
            self.request(
                ADMINISTRATOR, "ssm", "PutParameter", REGION, {"Name": DEPLOYMENT_PARAMETER, "Value": published}
            )
        )

    def adjusted(self, settings: str) -> str:
        timing = self.options.timing
        return (
            json.dumps(encode(replace(decode(Settings, json.loads(settings)), timing=timing)))
            if timing
            else settings
        )

    def new_id(self) -> str:
        return str(UUID(int=self.random.getrandbits(128), version=4))

    def site(self, account: str) -> Site:
        return self.deployment.site(account, self.organizations.ancestors(account), self.organizations.management)

    def request(
        self, identity: Identity, service: str, operation: str, region: str, params: Json, agent: str = "Boto3"
    ) -> Request:
        return Request(identity, service, operation, region, params, self.new_id(), agent)

    def call(self, request: Request) -> Reply:
        try:
            return self.intercept(request, lambda: self._perform(request))
        except AwsError as error:
            raise AwsError(error.code, error.message, request.operation, error.reply) from None

    def transport(self, identity: Identity = ADMINISTRATOR, agent: str = "Boto3") -> "DirectTransport":
        return DirectTransport(self, identity, agent)

    def _perform(self, request: Request) -> Reply:
        if request.operation == "InvokeFunctionUrl":
            self._authorize(request)
            return self.functions.invoke_url(request)
        if request.operation == "Invoke":
            self._authorize(request)
            return self.functions.invoke_directly(request)
        with self.lock:
            self.identity_center.finish_due()
            try:
                self._authorize(request)
                reply = self._answer(request)
            except AwsError as error:
                self.cloudtrail.log(request, None, error)
                raise
            self.cloudtrail.log(request, reply, None)
            return reply

    def _answer(self, request: Request) -> Reply:
        if self.options.validate and (
            shape := service_model(request.service).operation_model(request.operation).input_shape
        ):
            report = ParamValidator().validate(request.params, shape)
            if report.has_errors():
                raise AwsError("ValidationException", report.generate_report())
        # A service answers the operations that it has a method for, unless that method passes.
        parts, name = self._services.get(request.service, ()), xform_name(request.operation)
        method = next((getattr(part, name) for part in parts if hasattr(part, name)), None)
        reply: Reply | None = method(request) if method else None
        return call_moto(request) if reply is None else reply

    def _authorize(self, request: Request) -> None:
        policies = request.identity.policies
        if (request.account, request.region) in self.denied_regions and request.service not in (
            "account",
            "iam",
            "sts",
            "organizations",
        ):
            action, resource = next(permissions.needed(request, self._key))
            raise denied(request, action, resource, "with an explicit deny in a service control policy")
        if self.organization_policies.any_attached:
            for action, resource in permissions.needed(request, self._key):
                self.organization_policies.enforce(request, action, resource)
        if policies is None:
            return
        if id(policies) not in self._texts:
            self._texts[id(policies)] = policies, sys.intern(json.dumps(policies))
        for action, resource in permissions.needed(request, self._key):
            if not _is_allowed(
                self._texts[id(policies)][1], action, resource, request.operation == "InvokeFunctionUrl"
            ):
                raise denied(request, action, resource, "because no identity-based policy allows it")


@lru_cache(50_000)
def _is_allowed(policies: str, action: str, resource: str, by_url: bool) -> bool:
    """Every world has the same roles, so they share these answers."""
    context = {"aws:ResourceOrgID": ORGANIZATION_ID, "lambda:InvokedViaFunctionUrl": str(by_url).lower()}
    return allows(json.loads(policies), action, resource, context)


class DirectTransport:
    """Reaches the sandbox without HTTP."""

    def __init__(self, world: World, identity: Identity, agent: str) -> None:
        self._world = world
        self.identity = identity
        self._agent = agent

    def send(self, call: Call) -> Reply:
        identity = self._world.sts.identity_of(call.credentials.key) if call.credentials else self.identity
        return self._world.call(
            self._world.request(identity, call.service, call.operation, call.region, call.params, self._agent)
        )

    def __call__(self, service: str, operation: str, region: str = REGION, **params: Any) -> Reply:
        return self.send(Call(service, operation, region, params))
