"""Run Codex agents for a lead, as background processes or in Orca terminals."""
