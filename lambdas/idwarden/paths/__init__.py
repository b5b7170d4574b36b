"""Who can get into which account, through which hops and when, worked out from the history of access."""
