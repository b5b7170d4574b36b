"""`undo`: whose calls are meant, what they changed, the plan, and carrying it out."""
