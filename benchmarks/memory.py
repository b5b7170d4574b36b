"""Peak memory of the functions, from the bundle, through an apply, a full sweep and a restore."""

from benchmarks import estate
from benchmarks.checks import require
from benchmarks.loopback import Loopback
from idwarden.deployment import names
from idwarden.deployment.settings import Timing
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from idwarden_cli.sandbox.services.provisioning import INSTANCE_ARN
from tests.lab import DAY_LONG, HOME, REGION, WEB

_FUNCTIONS = ("reconcile", "sweep", "control", "notify", "relay")


def measure(packages, accounts):
    with Loopback(packages, extra_accounts=accounts - 3, timing=Timing(debounce=0, pace=0)) as sandbox:
        world = sandbox.world
        processes = {name: sandbox.function(name) for name in _FUNCTIONS}
        world.functions.invoke = lambda name, event: processes[name].invoke(event)[0]
        try:
            _work(sandbox)
        finally:
            for process in processes.values():
                process.close()
    return {"accounts": accounts, "megabytes": {name: round(each.megabytes, 1) for name, each in processes.items()}}


def _work(sandbox):
    world, deployer = sandbox.world, sandbox.role(WEB, "deploy-web")
    pool = deployer("cognito-idp", "CreateUserPool", REGION, PoolName="pool")["UserPool"]["Id"]
    created = deployer("cognito-idp", "CreateUserPoolClient", REGION, UserPoolId=pool, ClientName="web")
    client = created["UserPoolClient"]["ClientId"]
    deployer("iam", "CreateOpenIDConnectProvider", Url="https://issuer.example.com", ClientIDList=["web"])
    estate.ways_in(deployer, 1)
    admin = world.transport()
    group = admin("identitystore", "CreateGroup", IdentityStoreId=IDENTITY_STORE_ID, DisplayName=estate.GROUP)
    created = admin("sso-admin", "CreatePermissionSet", InstanceArn=INSTANCE_ARN, Name="operations")
    estate.assign_everywhere(world, created["PermissionSet"]["PermissionSetArn"], group["GroupId"])
    sandbox.apply(
        [
            {
                "kind": "CognitoAppClient",
                "account": WEB,
                "region": REGION,
                "user_pool_id": pool,
                "client_id": client,
            }
            | {"mode": "enforce", "spec": {"access_token_validity": "1h"}},
            {"kind": "PermissionSet", "account": HOME, "region": "us-east-1", "name": "operations"}
            | {"spec": {"assignments": estate.assignments()}},
        ]
    )
    world.functions.tick()
    while world.sqs.queues[names.SWEEP_QUEUE].messages:
        require(
            all(not each.receives for each in world.sqs.queues[names.SWEEP_QUEUE].messages.values()),
            "a sweep failed",
        )
        sandbox.drain(1)
    sandbox.role(WEB, "dev")(
        "cognito-idp", "UpdateUserPoolClient", REGION, UserPoolId=pool, ClientId=client, **DAY_LONG
    )
    sandbox.drain()
    require(any('"restored"' in each.message for each in world.sns.published), "no restore was announced")
