# A team declares its own resources. Whom idwarden trusts, and the rules, come from the security repository.
kind: CognitoAppClient
account: "111122223333"
region: eu-west-1
user_pool_id: eu-west-1_Ab12Cd34E
client_id: 1example23456789
owner: team-web
mode: enforce
spec:
  allowed_oauth_flows: [code]
  callback_urls: [https://app.example.com/callback]
