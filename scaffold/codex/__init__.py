"""Model Codex's behavior: where it searches for files, and how it parses them."""
