"""What IAM's roles and users have in common: their policies, and the policies and groups that they share."""
