# Whom a usual organization trusts. Put in your own roles' names, and delete the lines of what you do not use.
# Whoever can act as a listed role can change identity config without an alert, so list as few as you can.
kind: Defaults
name: everything
mode: alert
new_resources: baseline
trusted_deployers:
  - "arn:aws:iam::*:role/deploy-*" # your pipelines. `idwarden backtest` suggests them
break_glass_roles:
  - "arn:aws:iam::*:role/break-glass" # incident responders: alerted, and never reverted
# These may make and change roles, and nothing else. Without them, a pipeline's role that they make is suspect.
trusted_role_creators:
  - "arn:aws:iam::*:role/stacksets-exec-*" # StackSets with service-managed permissions
  - "arn:aws:iam::*:role/AWSCloudFormationStackSetExecutionRole" # self-managed StackSets
  - "arn:aws:iam::*:role/AWSControlTowerExecution" # Control Tower's own StackSets
---
# Control Tower makes permission sets and groups, and both it and account vending assign them in each new account.
# The narrowest match supplies the whole list, so the pipelines are repeated.
kind: Defaults
name: landing-zone
match: {kinds: [PermissionSet, DirectoryGroup]}
trusted_deployers:
  - "arn:aws:iam::*:role/deploy-*"
  - "arn:aws:iam::*:role/AWSControlTowerAdmin"
  - "arn:aws:iam::*:role/account-vending" # an alert's actor.role shows which role your tool uses
