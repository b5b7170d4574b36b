"""Compare: what differs from the desired config, what that means, and when it may be restored. Pure."""
