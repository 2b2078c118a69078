"""Report actual usage from Codex's local logs. No prompt text is stored or displayed."""
