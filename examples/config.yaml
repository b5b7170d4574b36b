# yaml-language-server: $schema=../docs/schemas/config.json
# One document of each kind, with made-up IDs. A field that is left out is unmanaged.
kind: Defaults
name: workloads
match: {ous: [ou-ab12-cdef3456]}
owner: platform
trusted_deployers: ["arn:aws:iam::*:role/deploy-*"]
break_glass_roles: ["arn:aws:iam::*:role/break-glass"]
new_resources: baseline
---
kind: CognitoAppClient
account: "111122223333"
region: eu-west-1
user_pool_id: eu-west-1_Ab12Cd34E
client_id: 1example23456789
owner: team-web
mode: enforce
spec:
  access_token_validity: 24h
  refresh_token_validity: 30d
  token_validity_units: {access_token: hours, refresh_token: days}
  callback_urls: [https://app.example.com/callback]
---
kind: PermissionSet
account: "123456789012"
region: us-east-1
name: operations
owner: platform
temporary_grantors:
  - {role: "arn:aws:iam::*:role/elevator", max_duration: 8h}
spec:
  session_duration: 2h
  managed_policies: [arn:aws:iam::aws:policy/job-function/ViewOnlyAccess]
  customer_managed_policies: [{name: ops-extra, path: /}]
  inline_policy:
    Version: "2012-10-17"
    Statement: [{Effect: Allow, Action: "logs:Get*", Resource: "*"}]
  assignments:
    - {group: operators, ous: [ou-ab12-cdef3456], except_accounts: ["444455556666"]}
---
kind: OidcProvider
account: "111122223333"
url: https://api.pulumi.com/oidc
owner: platform
mode: enforce
spec:
  audiences: [platform]
  claimants: ["arn:aws:iam::111122223333:role/deploy-*"]
---
kind: OidcAudienceClaim
account: "111122223333"
url: https://api.pulumi.com/oidc
owner: team-data
spec:
  audiences: [data]
---
kind: CognitoUserPool
account: "111122223333"
region: eu-west-1
user_pool_id: eu-west-1_Ab12Cd34E
spec:
  mfa_configuration: "ON"
  allow_admin_create_user_only: true
---
kind: CognitoIdentityProvider
account: "111122223333"
region: eu-west-1
user_pool_id: eu-west-1_Ab12Cd34E
provider_name: company
spec:
  issuer: https://login.example.com
  attribute_mapping: {email: email}
---
kind: CognitoIdentityPool
account: "111122223333"
region: eu-west-1
identity_pool_id: eu-west-1:11111111-2222-3333-4444-555555555555
spec:
  allow_unauthenticated_identities: false
---
kind: SamlProvider
account: "111122223333"
name: company
spec:
  entity_id: https://login.example.com
---
kind: RoleTrust
account: "111122223333"
name: deploy-web
spec:
  trust_policy:
    Version: "2012-10-17"
    Statement:
      - Effect: Allow
        Principal: {Federated: "arn:aws:iam::111122223333:oidc-provider/token.actions.githubusercontent.com"}
        Action: sts:AssumeRoleWithWebIdentity
        Condition:
          StringLike: {"token.actions.githubusercontent.com:sub": "repo:example/web:*"}
---
kind: DirectoryGroup
account: "123456789012"
region: us-east-1
group: operators
spec:
  members: [on-call-1, on-call-2]
---
kind: IdentityCenterInstance
account: "123456789012"
region: us-east-1
spec:
  trusted_token_issuers: []
