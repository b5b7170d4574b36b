"""`prevent`: organization policies from the stored config, and what they would have stopped."""
