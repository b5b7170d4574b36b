"""The names and settings of one deployment, which the stack, the functions and the CLI share."""
