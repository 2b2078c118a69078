"""Implement the Orca back end."""
