"""Run one Codex session with another setup, through command-line overrides only."""
