"""The one decision on whether to alert: from facts, the policy and what was told before, to notices. Pure."""
