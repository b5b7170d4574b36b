"""A synthetic ordinary week, under the Defaults that the docs recommend."""

from pathlib import Path

from idwarden.primitives.clock import HOUR
from idwarden_cli.sandbox.request import Identity
from idwarden_cli.sandbox.services.organizations import ROOT, WORKLOADS
from tests.audit.people import People
from tests.conformance.drivers.role_trust import policy, way_in
from tests.lab import ADMIN_POLICY, DATA, HOME, VIEW_ONLY, WEB, Established, codes
from tests.paths.scenes import STRANGER, allowing, calm, put, role, service, trusts

AWS = "arn:aws:iam::aws:policy/"
CLUSTER = "oidc.eks.eu-west-1.amazonaws.com/id/0123456789ABCDEF0123456789ABCDEF"


def deployment(lab, day):
    function = role(lab, f"function-{day}", service("lambda"), by="deploy-web")
    function.iam("deploy-web", "AttachRolePolicy", PolicyArn=f"{AWS}service-role/AWSLambdaBasicExecutionRole")
    put(function, allowing("dynamodb:*"), "deploy-web")


def cluster(lab):
    lab.provider(CLUSTER, ["sts.amazonaws.com"])
    for name, principal, attached in (
        ("eks", "eks", "AmazonEKSClusterPolicy"),
        ("nodes", "ec2", "AmazonEKSWorkerNodePolicy"),
    ):
        role(lab, name, service(principal)).iam("deploy-web", "AttachRolePolicy", PolicyArn=AWS + attached)
    put(role(lab, "dns", way_in("system:serviceaccount:kube-system:dns", CLUSTER)), allowing("route53:*"))


def stack_set(lab):
    for account in (HOME, WEB, DATA):
        made = role(lab, "scanner", trusts(STRANGER), account, "stacksets-exec-1")
        made.iam("stacksets-exec-1", "AttachRolePolicy", PolicyArn=f"{AWS}ReadOnlyAccess")


def by_scim(lab, people, name, joins):
    members = lab.identity_store.memberships.setdefault(people.ids["staff"], {})
    members.update({people.ids[name]: name}) if joins else members.pop(people.ids[name])
    lab.inject("scim", "identitystore-scim", "PatchGroup", id=people.ids["staff"])


def new_account(lab, people, administrators):
    organizations = lab.transport()
    made = organizations("organizations", "CreateAccount", Email="new@example.com", AccountName="new")
    id = made["CreateAccountStatus"]["AccountId"]
    organizations("organizations", "MoveAccount", AccountId=id, SourceParentId=ROOT, DestinationParentId=WORKLOADS)
    path = "/aws-service-role/organizations.amazonaws.com/"
    aws, first = (
        lab.transport(Identity(id, "AWSServiceRoleForOrganizations", "aws", path)),
        "AWSControlTowerExecution",
    )
    aws("iam", "CreateRole", RoleName=first, AssumeRolePolicyDocument=policy(trusts(HOME)))
    aws("iam", "AttachRolePolicy", RoleName=first, PolicyArn=ADMIN_POLICY)
    role(lab, "aws-controltower-AdministratorExecutionRole", trusts(HOME), id, first, admin=True)
    administrators.assign(people.ids["admins"], id, "AWSControlTowerAdmin")


def test_an_ordinary_week_raises_one_alert_for_the_one_new_vendor():
    lab = Established(validate=False)
    people = People(lab, users=("user-a", "user-b", "user-c"), groups=("staff", "admins"))
    people.join("user-a", "admins")
    viewers, administrators = lab.permission_set("viewers"), lab.permission_set("administrators")
    for each, attached, group in ((viewers, VIEW_ONLY, "staff"), (administrators, ADMIN_POLICY, "admins")):
        each.attach(attached, "deploy-sso")
        each.assign(people.ids[group], HOME, "deploy-sso")
    assert lab.cli("apply", Path(__file__).parents[2] / "examples/defaults.yaml", "--yes").status == 0
    calm(lab)
    days = [
        lambda: cluster(lab),
        lambda: by_scim(lab, people, "user-b", True),
        lambda: stack_set(lab),
        lambda: by_scim(lab, people, "user-c", True),
        lambda: new_account(lab, people, administrators),
        lambda: by_scim(lab, people, "user-b", False),
        lambda: None,
    ]
    for number, day in enumerate(days):
        deployment(lab, number)
        day()
        for _ in range(8):
            lab.run(3 * HOUR)
            lab.functions.tick()
    assert [codes(each)[-1] for each in calm(lab)] == ["new_external_party"]
    assert len(lab.cli("access", "--admin", "--account", "new", "--output", "json").json) == 3
