"""Resolve a git merge in which both sides changed the setup."""
