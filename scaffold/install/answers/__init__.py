"""Resolve the answers and the template version, and render the target."""
