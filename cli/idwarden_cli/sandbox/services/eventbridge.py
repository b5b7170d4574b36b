"""EventBridge: from a member's default bus, through its rule, role and the bus policy, to the home queue."""

import json
from collections.abc import Callable

from idwarden.aws.calls import AwsError, Reply
from idwarden.model.events import DETAIL_TYPE
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.patterns import matches
from idwarden_cli.sandbox.permissions import bus_of, rule_arn
from idwarden_cli.sandbox.policies import allows
from idwarden_cli.sandbox.request import Json, Request
from idwarden_cli.sandbox.services.organizations import ORGANIZATION_ID
from idwarden_cli.sandbox.services.sqs import Sqs
from idwarden_cli.sandbox.services.sts import Sts

_SERVICE = "events.amazonaws.com"


class EventBridge:
    def __init__(self, environment: Environment, sts: Sts, sqs: Sqs) -> None:
        self._environment = environment
        self._sts = sts
        self._sqs = sqs
        self._home = environment.deployment.home
        # The delay of each copy of an event that arrives. None arrives if it gives none.
        self.delays: Callable[[Json], list[float]] = lambda event: [0]

    def publish(self, record: Json) -> None:
        account, region = record["recipientAccountId"], record["awsRegion"]
        event = {
            "version": "0",
            "id": self._environment.new_id(),
            "detail-type": DETAIL_TYPE,
            "source": f"aws.{record['eventSource'].removesuffix('.amazonaws.com')}",
            "account": account,
            "time": record["eventTime"],
            "region": region,
            "resources": [],
            "detail": record,
        }
        for (where, _), rule in self._environment.site(account).rules.items():
            if where == region and rule["State"] == "ENABLED" and matches(rule["EventPattern"], event):
                for target in rule["Targets"]:
                    if self._may_forward(account, target):
                        self._on_home_bus(event)

    def bus_admits(self, principal: str, organization: str) -> bool:
        context = {"principal": principal, "aws:PrincipalArn": principal, "aws:PrincipalOrgID": organization}
        [bus] = self._home.of_type("Events::EventBus")
        own = f"::{self._environment.deployment.account}:" in principal
        return own or allows(self._home.of_type("Events::EventBusPolicy"), "events:PutEvents", bus["Arn"], context)

    def _may_forward(self, account: str, target: Json) -> bool:
        role = self._environment.site(account).roles.get(target["RoleArn"].rpartition("/")[2])
        if role is None:
            return False
        trusted = allows(
            [role["AssumeRolePolicyDocument"]],
            "sts:AssumeRole",
            role["Arn"],
            {"principal": _SERVICE, "aws:SourceAccount": account},
        )
        policies = self._sts.role_identity(account, role["RoleName"], "events").policies or ()
        return (
            trusted
            and target["Arn"] == self._home.of_type("Events::EventBus")[0]["Arn"]
            and allows(policies, "events:PutEvents", target["Arn"], {})
            and self.bus_admits(role["Arn"], ORGANIZATION_ID)
        )

    def _on_home_bus(self, event: Json) -> None:
        [key], home = self._home.of_type("KMS::Key"), self._environment.deployment.account
        bus, region = self._home.of_type("Events::EventBus")[0]["Name"], self._environment.settings.region
        for (_, name), rule in self._environment.site(home).buses[region, bus].items():
            if rule["State"] == "ENABLED" and matches(rule["EventPattern"], event):
                source = self._environment.settings.arn("events", f"rule/{bus}/{name}")
                context = {
                    "principal": _SERVICE,
                    "aws:SourceArn": source,
                    "aws:SourceAccount": home,
                    "aws:SecureTransport": "true",
                }
                policies = [each["PolicyDocument"] for each in self._home.of_type("SQS::QueuePolicy")]
                for target in rule["Targets"]:
                    if allows(policies, "sqs:SendMessage", target["Arn"], context) and allows(
                        [key["KeyPolicy"]], "kms:GenerateDataKey", key["Arn"], context
                    ):
                        for delay in self.delays(event):
                            self._sqs.queues[target["Arn"].rpartition(":")[2]].send(json.dumps(event), delay)

    def put_events(self, request: Request) -> Reply:
        """No rule of the sandbox's takes a custom source, so the events that it accepts go nowhere."""
        entries = [
            {"ErrorCode": "NotAuthorizedForSourceException", "ErrorMessage": "Not authorized for the source."}
            if each.get("Source", "").startswith("aws.")
            else {"EventId": self._environment.new_id()}
            for each in request["Entries"]
        ]
        return {"FailedEntryCount": sum("ErrorCode" in each for each in entries), "Entries": entries}

    def list_rules(self, request: Request) -> Reply:
        names = [name for region, name in self._rules(request) if region == request.region]
        return {
            "Rules": [
                self._described(request, name) for name in names if name.startswith(request.get("NamePrefix", ""))
            ]
        }

    def describe_rule(self, request: Request) -> Reply:
        return self._described(request, request["Name"])

    def list_targets_by_rule(self, request: Request) -> Reply:
        return {"Targets": self._rule(request, request["Rule"])["Targets"]}

    def disable_rule(self, request: Request) -> Reply:
        self._rule(request, request["Name"])["State"] = "DISABLED"
        return {}

    def enable_rule(self, request: Request) -> Reply:
        self._rule(request, request["Name"])["State"] = "ENABLED"
        return {}

    def put_rule(self, request: Request) -> Reply:
        rule = self._rules(request).setdefault((request.region, request["Name"]), {"Targets": []})
        rule["EventPattern"] = json.loads(request.get("EventPattern") or '{"source": []}')
        rule.update(State=request.get("State", "ENABLED"), Description=request.get("Description", ""))
        return {"RuleArn": self._described(request, request["Name"])["Arn"]}

    def remove_targets(self, request: Request) -> Reply:
        rule = self._rule(request, request["Rule"])
        rule["Targets"] = [target for target in rule["Targets"] if target["Id"] not in request["Ids"]]
        return {"FailedEntryCount": 0, "FailedEntries": []}

    def delete_rule(self, request: Request) -> Reply:
        if self._rule(request, request["Name"])["Targets"]:
            raise AwsError("ValidationException", "Rule can't be deleted since it has targets.")
        del self._rules(request)[request.region, request["Name"]]
        return {}

    def _rules(self, request: Request) -> dict[tuple[str, str], Json]:
        site, bus = self._environment.site(request.account), bus_of(request)
        if bus == "default":
            return site.rules
        if (request.region, bus) not in site.buses:
            raise AwsError("ResourceNotFoundException", f"Event bus {bus} does not exist.")
        return site.buses[request.region, bus]

    def _rule(self, request: Request, name: str) -> Json:
        if rule := self._rules(request).get((request.region, name)):
            return rule
        raise AwsError("ResourceNotFoundException", f"Rule {name} does not exist on EventBus {bus_of(request)}.")

    def _described(self, request: Request, name: str) -> Json:
        rule, arn = self._rule(request, name), rule_arn(request, name)
        return {
            "Name": name,
            "Arn": arn,
            "EventBusName": bus_of(request),
            "State": rule["State"],
            "Description": rule["Description"],
            "EventPattern": json.dumps(rule["EventPattern"]),
        }
