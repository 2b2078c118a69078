"""Provide the helpers that the tests share."""
