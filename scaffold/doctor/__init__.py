"""Check that Codex will run the installed setup."""
