name: v3-astra-low-parent
alias: v3
summary: Astra at low effort directs Spark, Luna and Sol.
generation: preserved
successor: current
prompt: Add a --verbose flag to the CLI. Keep the default output as it is. Done when the tests pass.

parents:
  astra:
    effort: low
    purpose: planning, delegation and review
    ladder:
      - { work: "Tiny, deterministic", role: spark-worker }
      - { work: "Normal, bounded", role: luna-worker }
      - { work: "Harder, bounded", role: sol-escalation }
      - { work: "Exceptional, global", keep: "ask the user for Astra at medium or high effort" }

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
default_role: luna-worker

files:
  AGENTS.md: v3
  .agents/skills/delegate-work/SKILL.md: v3
  .agents/skills/delegate-work/references/work-package.md: shared
