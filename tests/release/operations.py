"""Each mutating operation of the identity services that no kind watches, with the reason."""

import re

import botocore.session

from idwarden.kinds import KINDS

# botocore's name of each service, and the source of its events
SOURCES = {
    "cognito-idp": "cognito-idp",
    "cognito-identity": "cognito-identity",
    "sso-admin": "sso",
    "identitystore": "identitystore",
    "iam": "iam",
}
_READS = r"(Admin)?(Get|List|Describe)|IsMember|Lookup"
_FEDERATION = r"Provider|Federation|WorkloadIdentity|Delegation|Role"
_TAGS = "Tags let nobody sign in"
_GAP = "**A gap.** "

UNWATCHED = {
    "cognito-idp": {
        "Users' own sign-ins and accounts are traffic, not configuration": """
            AdminInitiateAuth AdminRespondToAuthChallenge AssociateSoftwareToken ChangePassword
            CompleteWebAuthnRegistration ConfirmDevice ConfirmForgotPassword ConfirmSignUp DeleteUser
            DeleteUserAttributes DeleteWebAuthnCredential ForgetDevice ForgotPassword GlobalSignOut InitiateAuth
            ResendConfirmationCode RespondToAuthChallenge RevokeToken RevokeUserSession SetUserMFAPreference
            SetUserSettings SignUp StartWebAuthnRegistration UpdateAuthEventFeedback UpdateDeviceStatus
            UpdateUserAttributes VerifySoftwareToken VerifyUserAttribute""",
        "An application manages its own users and groups all day, and they are personal data. Whoever may make "
        "these calls can take over a user": """
            AdminAddUserToGroup AdminConfirmSignUp AdminCreateUser AdminDeleteSoftwareToken AdminDeleteUser
            AdminDeleteUserAttributes AdminDisableProviderForUser AdminDisableUser AdminEnableUser AdminForgetDevice
            AdminLinkProviderForUser AdminRemoveUserFromGroup AdminResetUserPassword AdminRevokeUserSession
            AdminSetUserMFAPreference AdminSetUserPassword AdminSetUserSettings AdminUpdateAuthEventFeedback
            AdminUpdateDeviceStatus AdminUpdateUserAttributes AdminUserGlobalSignOut CreateGroup CreateUserImportJob
            DeleteGroup StartUserImportJob StopUserImportJob UpdateGroup""",
        "The look of the sign-in pages lets nobody in": """
            AssociateManagedLoginBranding AssociateTerms CreateManagedLoginBranding CreateTerms
            DeleteManagedLoginBranding DeleteTerms DisassociateManagedLoginBranding DisassociateTerms
            SetUICustomization UpdateManagedLoginBranding UpdateTerms""",
        "A new scope or attribute has no effect until a client or a mapping uses it, and those are watched": """
            AddCustomAttributes CreateResourceServer DeleteResourceServer UpdateResourceServer""",
        "Running a pool: its addresses, copies, backups, logs and limits. A recovery's effect on watched settings "
        "is found by the sweep": """
            CancelPointInTimeRecovery CreateUserPoolDomain CreateUserPoolReplica DeleteUserPoolDomain
            DeleteUserPoolReplica InitiatePointInTimeRecovery SetLogDeliveryConfiguration StartPointInTimeRecovery
            UpdateProvisionedLimit UpdateUserPoolDomain UpdateUserPoolReplica""",
        _GAP + "No kind has clients that are known by a metadata URL": """
            CreateCIMDPolicy DeleteCIMDPolicy UpdateCIMDPolicy UpdateClientMetadataURLState""",
        _TAGS: "TagResource UntagResource",
    },
    "cognito-identity": {
        "Single identities are traffic, not configuration": """
            DeleteIdentities MergeDeveloperIdentities UnlinkDeveloperIdentity UnlinkIdentity""",
        _TAGS: "TagResource UntagResource",
    },
    "sso-admin": {
        _GAP + "No kind has applications. Access to accounts does not go through them": """
            CreateApplication CreateApplicationAssignment DeleteApplication DeleteApplicationAccessScope
            DeleteApplicationAssignment DeleteApplicationAuthenticationMethod DeleteApplicationGrant
            PutApplicationAccessScope PutApplicationAssignmentConfiguration PutApplicationAuthenticationMethod
            PutApplicationGrant PutApplicationSessionConfiguration UpdateApplication""",
        "An account's own instance cannot give access to accounts. The loss of the organization's shows as an "
        "error in the next sweep": "CreateInstance DeleteInstance",
        "Another region serves the same people and assignments": "AddRegion RemoveRegion",
        _TAGS: "TagResource UntagResource",
    },
    "identitystore": {
        "A new user or group has no access until it is assigned or joins a group, and both are watched": """
            CreateGroup CreateUser""",
        "A group is known by its ID, so a new name changes nobody's access": "UpdateGroup",
        _GAP + "idwarden keeps nothing of a person but the ID and the user name, so it misses a changed email "
        "address or attribute. Nor does it read the store's own settings": "UpdateIdentityStore UpdateUser",
    },
    "iam": {
        "A description and the length of a session let nobody in": "UpdateRole UpdateRoleDescription",
        "These roles are for AWS's own services": """
            AddRoleToInstanceProfile CreateServiceLinkedRole DeleteServiceLinkedRole
            RemoveRoleFromInstanceProfile""",
        "Outbound federation issues tokens for other systems": """
            CreateWorkloadIdentityProviderOutboundSigner DeleteWorkloadIdentityProviderOutboundSigner
            DisableOutboundWebIdentityFederation DisableWorkloadIdentityProviderOutboundSigner
            EnableOutboundWebIdentityFederation EnableWorkloadIdentityProviderOutboundSigner
            UpdateWorkloadIdentityProviderOutboundSigner""",
        _GAP + "No kind has temporary delegation to partners, or workload identity providers": """
            AcceptDelegationRequest AssociateDelegationRequest CreateDelegationRequest
            CreateWorkloadIdentityProvider CreateWorkloadIdentityTemplate DeleteWorkloadIdentityProvider
            DeleteWorkloadIdentityProviderResourcePolicy DeleteWorkloadIdentityTemplate
            DeleteWorkloadIdentityTemplateAttestationPolicy PutWorkloadIdentityProviderResourcePolicy
            PutWorkloadIdentityTemplateAttestationPolicy RejectDelegationRequest SendDelegationToken
            UpdateDelegationRequest""",
        _TAGS: """
            TagRole TagSAMLProvider TagWorkloadIdentityProvider TagWorkloadIdentityTemplate UntagRole
            UntagSAMLProvider UntagWorkloadIdentityProvider UntagWorkloadIdentityTemplate""",
    },
}


def mutating(service):
    """Of IAM's, only those about roles and federation."""
    names = botocore.session.get_session().get_service_model(service).operation_names
    return {
        name for name in names if not re.match(_READS, name) and (service != "iam" or re.search(_FEDERATION, name))
    }


def watched(service):
    sources = (source for kind in KINDS.values() for source in kind.events.sources)
    return {name for source in sources if source.service == SOURCES[service] for name in source.names}
