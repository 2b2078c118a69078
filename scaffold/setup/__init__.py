"""Render answers into a typed Setup and its files, and store both in the answers file."""
