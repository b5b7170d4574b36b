"""The IAM actions and resources that each call needs, after AWS's service authorization reference."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from idwarden_cli.sandbox.request import Request

_PREFIXES = {"sso-admin": "sso"}
_UNCHECKED = {"GetCallerIdentity"}


def needed(request: Request, key: str) -> Iterator[tuple[str, str]]:
    """`key` is the ARN of the key that encrypts the deployment's queues and topics."""
    service, operation = _PREFIXES.get(request.service, request.service), request.operation
    if operation in _UNCHECKED:
        return
    if service == "dynamodb":
        yield from _dynamodb(request)
        return
    if service == "execute-api":
        url = urlsplit(request["Url"])
        stage, _, path = url.path.lstrip("/").partition("/")
        yield "execute-api:Invoke", _arn(request, f"{url.netloc.partition('.')[0]}/{stage}/POST/{path}")
        return
    if operation == "Invoke":
        yield "lambda:InvokeFunction", _arn(request, f"function:{request['FunctionName']}")
        return
    if operation in ("AssociateWebACL", "DisassociateWebACL", "GetWebACLForResource"):
        yield f"cognito-idp:{operation}", request["ResourceArn"]
    if operation == "InvokeFunctionUrl":
        yield "lambda:InvokeFunction", _resources(request)[0]
    if operation in ("SendMessage", "SendMessageBatch", "Publish", "ReceiveMessage"):
        yield "kms:Decrypt", key
        yield "kms:GenerateDataKey", key
    for resource in _resources(request):
        yield f"{service}:{operation.removesuffix('Batch')}", resource


def bus_of(request: Request) -> str:
    """EventBridge takes a bus's name or its ARN."""
    return str(request.get("EventBusName", "default")).rpartition(":event-bus/")[2]


def rule_arn(request: Request, name: str) -> str:
    bus = bus_of(request)
    return _arn(request, f"rule/{name}" if bus == "default" else f"rule/{bus}/{name}")


def _arn(request: Request, name: str) -> str:
    return f"arn:aws:{request.service}:{request.region}:{request.account}:{name}"


def _resources(request: Request) -> list[str]:
    get = request.get
    match request.service:
        case "cognito-idp" if get("UserPoolId"):
            return [_arn(request, f"userpool/{get('UserPoolId')}")]
        case "cognito-identity" if get("IdentityPoolId"):
            return [_arn(request, f"identitypool/{get('IdentityPoolId')}")]
        case "sso-admin" if get("TrustedTokenIssuerArn"):
            return [get("TrustedTokenIssuerArn")]
        case "sso-admin" if get("InstanceArn"):
            account = get("TargetId") or get("AccountId")
            return [
                *filter(
                    None,
                    (get("InstanceArn"), get("PermissionSetArn"), account and f"arn:aws:sso:::account/{account}"),
                )
            ]
        case "iam" if get("RoleName"):
            return [f"arn:aws:iam::{request.account}:role/{get('RoleName')}"]
        case "iam" if get("UserName") or get("GroupName"):
            name = f"user/{get('UserName')}" if get("UserName") else f"group/{get('GroupName')}"
            return [f"arn:aws:iam::{request.account}:{name}"]
        case "ssm":
            return [_arn(request, f"parameter/{(get('Name') or get('Path') or '').lstrip('/')}")]
        case "sqs":
            return [_arn(request, get("QueueName") or get("QueueUrl", "").rpartition("/")[2])]
        case "events":
            return [rule_arn(request, get("Name") or get("Rule"))]
        case "secretsmanager":
            return [_arn(request, f"secret:{get('SecretId')}-AbCdEf")]
        case "s3":
            return [f"arn:aws:s3:::{get('Bucket')}/{get('Key')}"]
        case "securityhub" if get("Findings"):
            return sorted({each.get("ProductArn", "*") for each in get("Findings")})
        case "lambda":
            return [_arn(request, "function:idwarden-control")]
    named = ("OpenIDConnectProviderArn", "SAMLProviderArn", "PolicyArn", "RoleArn", "TopicArn", "TrailName", "Name")
    return [next(filter(None, map(get, named)), "*")]


def _dynamodb(request: Request) -> Iterator[tuple[str, str]]:
    if request.operation == "TransactWriteItems":
        for write in request["TransactItems"]:
            for action, params in write.items():
                yield f"dynamodb:{action}Item", _arn(request, f"table/{params['TableName']}")
        return
    index = f"/index/{request['IndexName']}" if request.get("IndexName") else ""
    for table in request.get("RequestItems") or [request.get("TableName", "*")]:
        yield f"dynamodb:{request.operation}", _arn(request, f"table/{table}{index}")
