name: routed
summary: Hooks pick a cost tier for each prompt, and hold every spawn to it.
generation: newest
routed: true
enforces: [long_waits]
prompt: Fix the typos in README.md.

parents:
  terra:
    effort: medium
    purpose: following each prompt's route
    ladder: []

# Cheapest first. `children` is the most that one turn may spawn.
tiers:
  economy: { family: luna, effort: low, children: 4, purpose: "Lookups, small edits" }
  standard: { family: terra, effort: medium, children: 3, purpose: Ordinary work }
  deep:
    family: sol
    effort: xhigh
    children: 2
    purpose: Sensitive, hard or failed work
    raised: { after_failure: max, on_request: ultra }

# These name no model: a role's model would beat the one that the guard sets.
# `takes` is the kind of work for which the hook picks the role.
roles:
  repo-reader:
    takes: reading
    description: Finds facts in the repository, and changes nothing.
    text: routed/role.md
    read_only: true
    job: Answer from what you read in the repository, with a plan if one is asked for. Change no file.
    returns: verified facts, each with a file reference
  repo-reviewer:
    takes: reviewing
    description: Reviews code, and changes nothing.
    text: routed/role.md
    read_only: true
    job: Review the code for defects that matter. Change no file.
    returns: findings ranked by severity, each with a file reference
  test-runner:
    takes: running
    description: Runs checks and reports their results.
    text: routed/role.md
    read_only: true
    job: Run the commands that you are given. Do not fix what fails.
    returns: the exact commands and their results
  file-editor:
    takes: editing
    description: Edits a bounded set of files.
    text: routed/role.md
    job: Make the edit, in the allowed files only.
    returns: the diff
    needs: [file]
  implementer:
    takes: building
    description: Implements a change and verifies it.
    text: routed/role.md
    job: Make the change in the allowed files, then run the verification commands. If the assignment names no files or no commands, ask the root agent for them.
    returns: the diff, and the output of each verification command
    needs: [file, verify]

files:
  AGENTS.md: routed
  .agents/skills/route-work/SKILL.md: routed
  .agents/skills/route-work/references/assignments.md: routed
  .agents/skills/route-work/references/overrides.md: routed
  .agents/skills/route-work/references/settings.md: routed
  .codex/orchestrator/routing.toml: routed
