# A starting point for organization-wide rules. They restore nothing, and `apply` refuses a new violation.
kind: Rule
name: token-lifetimes
check: token_lifetime
access_token: 24h
id_token: 24h
refresh_token: 90d
---
kind: Rule
name: no-implicit-grant
check: implicit_grant
---
kind: Rule
name: no-plain-passwords
check: plain_password_flow
---
kind: Rule
name: revocation-on
check: revocation_off
---
kind: Rule
name: hide-user-existence
check: user_existence_errors
severity: low
---
# Put your own domains here. An app's scheme is written as myapp://
kind: Rule
name: callback-hosts
check: callback_host
hosts: [example.com, "*.example.com", localhost]
---
kind: Rule
name: session-length
check: session_lifetime
session: 8h
---
kind: Rule
name: no-administrators
check: administrator_access
match: {except_names: [break-glass]}
---
kind: Rule
name: known-issuers
check: oidc_issuer
issuers:
  - token.actions.githubusercontent.com
  - api.pulumi.com/oidc
  - app.terraform.io
  - oidc.eks.[a-z][a-z]-*-[0-9].amazonaws.com/id/*
---
# Put your own organizations here.
kind: Rule
name: our-organizations
check: oidc_tenant
tenants: {token.actions.githubusercontent.com: [example]}
---
kind: Rule
name: pinned-subjects
check: oidc_subject_unpinned
---
kind: Rule
name: saml-certificates
check: saml_certificate_expiry
---
kind: Rule
name: no-guests
check: guest_access
---
kind: Rule
name: no-classic-flow
check: classic_flow
---
kind: Rule
name: mfa-available
check: mfa_off
---
kind: Rule
name: pools-protected
check: deletion_protection_off
---
# A rule of your own, in JMESPath. Its name is the code of its findings.
kind: Rule
name: admin-scope
match: {kinds: [CognitoAppClient]}
violated_when: contains(allowed_oauth_scopes || `[]`, 'aws.cognito.signin.user.admin')
severity: low
message: This scope lets an access token change the user's own attributes.
---
kind: Waiver
name: control-tower
match:
  kinds: [PermissionSet]
  names:
    - AWSAdministratorAccess
    - AWSOrganizationsFullAccess
    - AWSPowerUserAccess
    - AWSReadOnlyAccess
    - AWSServiceCatalogAdminFullAccess
    - AWSServiceCatalogEndUserAccess
codes: [administrator_access, session_lifetime]
reason: Managed by Control Tower
