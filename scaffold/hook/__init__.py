"""Implement `orchestrator-hook`, which Codex runs for each event that hooks.json lists.

To start quickly, it imports no third-party library unless it runs the classifier or parses TOML.
"""
