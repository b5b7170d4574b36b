"""Who can get into which account, now or at a past time, from the history of access."""
