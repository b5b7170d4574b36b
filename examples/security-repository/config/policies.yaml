# Trust, rules and waivers are the security team's alone. ../../defaults.yaml and ../../rules.yaml have more of each.
kind: Defaults
name: everything
new_resources: baseline
trusted_deployers: ["arn:aws:iam::*:role/deploy-*"]
break_glass_roles: ["arn:aws:iam::*:role/break-glass"]
---
kind: Rule
name: no-implicit-grant
check: implicit_grant
