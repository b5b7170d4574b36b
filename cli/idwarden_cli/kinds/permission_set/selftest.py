"""The checks that take a permission set, which has no policy and is assigned to nobody."""

from idwarden.aws.calls import Reply
from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import required_instance
from idwarden.kinds.permission_set.fields import NAME as NAME
from idwarden.kinds.permission_set.fields import SEGMENT
from idwarden.model import Place
from idwarden_cli.selftest.loop import check_event
from idwarden_cli.selftest.results import Results
from idwarden_cli.selftest.scratch import Made, Scratch

CHECKS = ("identity_center_events", "relay_state_cleared")
_UPDATE = "UpdatePermissionSet"


def check_permission_set(scratch: Scratch, results: Results, cloud: Cloud) -> None:
    account, region = scratch.runtime.settings.identity_center
    instance, name = required_instance(cloud, Place(account, region, SEGMENT)), scratch.name
    api, made = instance.api, list[str]()
    scratch.also_acts_as(cloud.api("sts", account, region).call("GetCallerIdentity")["Arn"])
    scratch.also_acts_as(scratch.runtime.settings.role_arn(account, cloud.role))

    def described(arn: str) -> Reply:
        reply: Reply = api.call("DescribePermissionSet", **instance.about(arn))["PermissionSet"]
        return reply

    def remove() -> None:
        listed = () if made else api.items("ListPermissionSets", "PermissionSets", InstanceArn=instance.arn)
        for arn in made or [each for each in listed if described(each)["Name"] == name]:
            api.call("DeletePermissionSet", **instance.about(arn))

    with scratch.creating(f"the permission set {name}", remove):
        reply = api.once(
            "CreatePermissionSet", InstanceArn=instance.arn, Name=name, RelayState=f"https://{name}.invalid"
        )
    made.append(arn := reply["PermissionSet"]["PermissionSetArn"])
    resource = scratch.declare({"kind": NAME, "account": account, "region": region, "name": name}, {})
    call = Made(resource, _UPDATE, region, scratch.clock.now())
    api.call(_UPDATE, SessionDuration="PT2H", **instance.about(arn))
    results.judge("relay_state_cleared", not described(arn).get("RelayState"), "It was cleared.", "It was kept.")
    check_event(scratch, results, "identity_center_events", call)
