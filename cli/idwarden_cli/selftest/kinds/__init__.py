"""The checks that take a resource of one kind."""
