"""Shorthand for the tests of paths. All of their events are synthetic."""

import json

from tests.conformance.drivers.iam_user import IamUser
from tests.conformance.drivers.role_trust import RoleTrust
from tests.lab import ADMIN_POLICY, RECOMMENDED, WEB, Configured, codes

DEPLOYER, STRANGER = "deploy-platform", "555566667777"


def guarded(*documents, **options):
    """After the first sweep, with nothing left to tell."""
    lab = Configured(validate=False, **options)
    lab.apply(*documents or [RECOMMENDED])
    calm(lab)
    return lab


def calm(lab):
    lab.settle()
    lab.sweep()
    lab.settle()
    return lab.alerts()


def trusts(principal, **conditions):
    principal = f"arn:aws:iam::{principal}:root" if principal.isdigit() else principal
    statement = {"Effect": "Allow", "Principal": {"AWS": principal}, "Action": "sts:AssumeRole"}
    return statement | ({"Condition": conditions} if conditions else {})


def service(name):
    return {"Effect": "Allow", "Principal": {"Service": f"{name}.amazonaws.com"}, "Action": "sts:AssumeRole"}


def allowing(action, resource="*", **more):
    return {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": action, "Resource": resource, **more}],
    }


def arn(name, account=WEB, type="role"):
    return f"arn:aws:iam::{account}:{type}/{name}"


def role(lab, name, statement, account=WEB, by=DEPLOYER, admin=False):
    made = RoleTrust(lab)
    made.account = account
    made.create(by, name, statement)
    if admin:
        made.iam(by, "AttachRolePolicy", PolicyArn=ADMIN_POLICY)
    return made


def user(lab, name, account=WEB, by=DEPLOYER, key=True):
    made = IamUser(lab)
    made.account = account
    made.create(by, name)
    made.key = key and made.edit_access_keys(by)
    return made


def put(holder, policy, by=DEPLOYER, name="extra"):
    noun = "Role" if holder.kind == "RoleTrust" else "User"
    holder.iam(by, f"Put{noun}Policy", PolicyName=name, PolicyDocument=json.dumps(policy))


def with_code(alerts, code):
    return [each for each in alerts if code in codes(each)]
