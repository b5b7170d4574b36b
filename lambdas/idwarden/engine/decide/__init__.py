"""Decide: whether to write now, and if not, why not. Pure."""
