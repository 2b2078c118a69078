name: claude-lead
summary: Claude Code briefs and checks. Codex workers do the work.
generation: newest
prompt_in: Claude Code
prompt: Have a Codex worker add a --verbose flag to the CLI, then check its work.

parents: {}
lead: { name: Claude Code, purpose: briefing and checking Codex workers }

tiers:
  easy: { family: luna, effort: medium, purpose: "Clear, local changes, tests and docs" }
  standard: { family: terra, effort: medium, purpose: Ordinary features and fixes }
  hard: { family: astra, effort: medium, purpose: "Unknown causes, subtle state, security" }

files:
  AGENTS.md: claude-lead
  .claude/skills/lead-codex/SKILL.md: claude-lead
  .claude/skills/lead-codex/templates/fix.md: claude-lead
  .claude/skills/lead-codex/templates/feature.md: claude-lead
  .claude/skills/lead-codex/templates/docs.md: claude-lead
  .claude/skills/lead-codex/templates/review.md: claude-lead
  .codex/orchestrator/workers.toml: claude-lead
