# Each team may apply, forget, accept, restore and exempt within its `match`, and nothing else.
# First set `operators` in the deployment's settings, to this repository's role and your responders'.
kind: Team
name: web
roles: ["arn:aws:iam::123456789012:role/team-web"] # in the home account, with the policy idwarden-operator
match: {accounts: ["111122223333"]}
---
kind: Team
name: data
roles: ["arn:aws:iam::123456789012:role/team-data"]
match: {accounts: ["444455556666"]}
