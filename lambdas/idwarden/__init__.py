"""Compares the identity configuration of an AWS organization with what it should be."""
