"""Held and accepted values, as changes to the team's own Terraform or CloudFormation."""
