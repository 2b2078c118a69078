name: current
summary: The parent plans and reviews. Luna does bounded work, and Sol takes the hard parts.
generation: newest
prompt: Add a --verbose flag to the CLI. Keep the default output as it is. Done when the tests pass.

# With no parent named, the rules assume the first, and no model goes into config.toml.
parents:
  astra:
    effort: low
    purpose: larger work that gains from planning, delegation and review
    switches_with: [sol]
    ladder:
      - { work: "Tiny, deterministic", role: spark-worker }
      - { work: "Normal, bounded", role: luna-worker }
      - { work: "Harder, bounded", role: sol-escalation }
      - { work: "Exceptional, global", keep: "keep it, and suggest Astra at medium or high effort" }
  sol:
    effort: medium
    purpose: smaller work, done directly unless delegating clearly pays
    switches_with: [astra]
    ladder:
      - { work: "Tiny, deterministic", role: spark-worker }
      - { work: "Normal, bounded", role: luna-worker }
      - { work: "Harder, bounded", keep: "do it yourself; never spawn a Sol worker" }
      - { work: "Exceptional, global", keep: "keep it, and suggest more Sol effort if that is justified" }
  luna:
    effort: high
    purpose: the cheapest setup
    ladder:
      - { work: "Tiny or normal, bounded", keep: do it yourself }
      - { work: "Harder, bounded", role: sol-escalation }
      - { work: "Exceptional, global", keep: "ask the user for a stronger parent, and go on with the rest" }
  spark:
    # No effort, so nothing goes into config.toml: Codex no longer lists Spark.
    purpose: tiny edits only, with no spawn tools
    ladder:
      - { work: "Tiny, deterministic", keep: do it yourself }
      - { work: Anything larger, keep: ask the user for a stronger parent }

roles:
  spark-worker:
    family: spark
    effort: low
    description: Small, deterministic edits in known files, with an explicit check.
    text: shared/roles/tiny-edit.md
    fallback: luna-worker
  luna-worker:
    family: luna
    effort: high
    description: Normal, bounded implementation, tests and fixes.
    text: shared/roles/bounded-work.md
  sol-escalation:
    family: sol
    effort: medium
    description: Hard debugging, investigation and subtle state, within a bounded scope.
    text: shared/roles/investigation.md
    refuse_own_family: true
    installed_by_default: true
  scout:
    family: luna
    effort: medium
    description: Read-only questions about the code, answered with file references.
    text: current/roles/scout.md
    read_only: true
    installed_by_default: false
  reviewer:
    family: sol
    effort: medium
    description: Read-only review of a risky diff, with ranked findings.
    text: current/roles/reviewer.md
    read_only: true
    installed_by_default: false
  adviser:
    family: astra
    effort: low
    description: Read-only advice to a Sol or Luna parent on one hard decision. Never for an Astra parent.
    text: current/roles/adviser.md
    read_only: true
    refuse_own_family: true
    installed_by_default: false
default_role: luna-worker
enforces: [spawn_model, long_waits]

files:
  AGENTS.md: current
  .agents/skills/delegate-work/SKILL.md: current
  .agents/skills/delegate-work/references/work-package.md: shared
