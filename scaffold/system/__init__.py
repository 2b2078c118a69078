"""Access files, git and processes. This package does not depend on Codex or on setups."""
