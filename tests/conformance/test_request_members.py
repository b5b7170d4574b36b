"""Whatever a watched call can send is a field, is heard some other way, or is excused here by name."""

import botocore.session
import pytest

from idwarden.kinds import KINDS, iam_user, identity_pool, identity_provider, role_trust, saml_provider
from idwarden.kinds.cognito_client import fields as client_fields
from idwarden.kinds.cognito_client import reading as client_reading
from idwarden.kinds.table import api_paths, unlisted_digests
from idwarden.kinds.user_pool import fields as pool_fields
from idwarden.model.values import UNLISTED

SESSION = botocore.session.get_session()
TABLES = {
    "CognitoAppClient": client_fields.FIELDS,
    "CognitoUserPool": pool_fields.FIELDS,
    "CognitoIdentityProvider": identity_provider.FIELDS,
    "CognitoIdentityPool": identity_pool.FIELDS,
    "SamlProvider": saml_provider.FIELDS,
    "RoleTrust": role_trust.FIELDS,
    "IamUser": iam_user.FIELDS,
}
# What each kind leaves out of its digests, and the replies that it takes them from.
DIGESTED = {
    "CognitoAppClient": (client_reading.KNOWN, ["DescribeUserPoolClient.UserPoolClient"]),
    "CognitoUserPool": (
        pool_fields.KNOWN,
        ["DescribeUserPool.UserPool", "DescribeRiskConfiguration.RiskConfiguration", "GetUserPoolMfaConfig"],
    ),
    "CognitoIdentityProvider": (identity_provider.KNOWN, ["DescribeIdentityProvider.IdentityProvider"]),
    "CognitoIdentityPool": (identity_pool.KNOWN, ["DescribeIdentityPool", "GetIdentityPoolRoles"]),
    "SamlProvider": (saml_provider.KNOWN, ["GetSAMLProvider"]),
}
# Members that reach a field or a digest under another name, or without a table.
MAPPED = {
    "CognitoAppClient": "PublishSecretsInAWSSecretsManager",
    "CognitoUserPool": "PoolName",
    "SamlProvider": "SAMLMetadataDocument",
    "RoleTrust": "PolicyArn PolicyDocument PolicyName",
    "IamUser": "AccessKeyId NewGroupName NewUserName PolicyArn PolicyDocument PolicyName SerialNumber Status",
    "PermissionSet": "CustomerManagedPolicyReference Description InlinePolicy ManagedPolicyArn PermissionsBoundary "
    "PrincipalId PrincipalType RelayState SessionDuration TargetId",
    "OidcProvider": "AssumeRolePolicyDocument ClientID ClientIDList PolicyDocument ThumbprintList Value",
    "DirectoryGroup": "MemberId MembershipId UserId",
    "IdentityCenterInstance": "InstanceAccessControlAttributeConfiguration TrustedTokenIssuerConfiguration",
}
EXCUSED = {
    "names the resource": "ClientId GroupId GroupName IdentityPoolId IdentityStoreId InstanceArn Name Names "
    "OpenIDConnectProviderArn Path PermissionSetArn ProviderName ResourceArn RoleName SAMLProviderArn "
    "TrustedTokenIssuerArn Url UserName UserPoolId",
    "steers the call, and is not stored": "ClientToken Overwrite Revision",
    "has one possible value": "TargetType TrustedTokenIssuerType",
    "is a tag": "IdentityPoolTags TagKeys Tags UserPoolTags",
}
EXCUSED_CALLS = {
    "is set at creation, which is heard": {
        "CreateUserPoolClient": "ClientSecret GenerateSecret",
        "CreateUserPool": "Schema",
        "CreateOpenIDConnectProvider": "ContextProvider IdentityCenterInstanceArn",
        "CreateSAMLProvider": "AddPrivateKey",
        "CreateRole": "Description MaxSessionDuration MaxSigninSessionDuration PermissionsBoundary",
        "AcquireRole": "ReplacementValues TemplateArn TemplateMinorVersion",
    },
    "makes the call alert, though no read shows it": {
        "UpdateSAMLProvider": "AddPrivateKey RemoveContextProvider RemoveIdentityCenterInstance RemovePrivateKey",
    },
    "is a credential, which is never read. The call is heard": {
        "CreateLoginProfile": "MaxSigninSessionDuration Password PasswordResetRequired",
        "EnableMFADevice": "AuthenticationCode1 AuthenticationCode2",
    },
    "gives no access": {"CreatePolicy": "Description", "UpdateGroup": "NewPath", "UpdateUser": "NewPath"},
    "is of the parameter, and not of the claim in it": {
        "PutParameter": "AllowedPattern DataType Description KeyId Policies Tier Type",
    },
}


def model_of(service):
    name = {"sso": "sso-admin"}.get(service, service)
    return SESSION.get_service_model(name) if name in SESSION.get_available_services() else None


def requests(kind):
    """Of the calls that have a public model. A call that evades reads is told whole, whatever it sends."""
    for source in kind.events.sources:
        model = model_of(source.service)
        for name in source.names:
            told_whole = name in source.evading_reads and name not in source.history
            if model and name in model.operation_names and not told_whole:
                yield from ((name, member) for member in model.operation_model(name).input_shape.members)


def digested(kind):
    known, replies = DIGESTED.get(kind.name, ((), ()))
    for reply in replies:
        operation, _, member = reply.partition(".")
        shape = model_of(kind.events.sources[0].service).operation_model(operation).output_shape
        sample = dict.fromkeys((shape.members[member] if member else shape).members, "value")
        yield from (atom.removeprefix(UNLISTED) for atom in unlisted_digests(sample, known))


def unaccounted(kind):
    fields = {path.partition(".")[0] for path in api_paths(TABLES[kind.name])} if kind.name in TABLES else set()
    heard = {*fields, *digested(kind), *MAPPED.get(kind.name, "").split(), *" ".join(EXCUSED.values()).split()}
    return {(call, member) for call, member in requests(kind) if member not in heard}


def excused_in_one_call():
    return {(call, member) for calls in EXCUSED_CALLS.values() for call in calls for member in calls[call].split()}


@pytest.mark.parametrize("name", KINDS)
def test_every_member_of_every_watched_request_is_mapped_or_excused(name):
    assert [*requests(KINDS[name])] and sorted(unaccounted(KINDS[name]) - excused_in_one_call()) == []


def test_no_excuse_outlives_its_member():
    members = {member for kind in KINDS.values() for _, member in requests(kind)}
    assert set(" ".join([*EXCUSED.values(), *MAPPED.values()]).split()) - members == set()
    assert excused_in_one_call() - {each for kind in KINDS.values() for each in unaccounted(kind)} == set()
