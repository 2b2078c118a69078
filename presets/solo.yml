_order: 4
_summary: No workers and no delegation rules. Only for `orchestrator codex` and `compare`.
_solo: true
