name: v2-sol-spark-luna-terra
alias: v2
summary: Sol plans, and work climbs a ladder of Spark, Luna, Terra and Sol.
generation: preserved
successor: current
prompt: Add pagination to the list endpoint. Keep the response fields. Done when the tests pass.

parents:
  sol:
    effort: medium
    purpose: a fixed workflow with four steps of workers
    ladder:
      - { work: "Tiny, deterministic", role: spark-worker }
      - { work: "Normal, bounded", role: luna-worker }
      - { work: "Hard debugging, migrations, integration", role: terra-worker }
      - { work: "Architecture, security, repeated failure", role: sol-escalation }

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
  terra-worker:
    family: terra
    effort: high
    description: Hard debugging, migrations and integration.
    text: shared/roles/investigation.md
  sol-escalation:
    family: sol
    effort: high
    description: Architecture, security, and work that has failed repeatedly.
    text: shared/roles/investigation.md
default_role: luna-worker

skip_steps: true
package: [Route, Goal, Context, Scope, Do not touch, Contract, Done when, Validation, Return]
files:
  AGENTS.md: workflow
  .agents/skills/delegate-work/SKILL.md: workflow
