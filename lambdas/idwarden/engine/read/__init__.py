"""Read: when to read a resource, and how much of it."""
