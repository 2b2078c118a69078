name: sol-team
summary: One model family. A Sol coordinator leads scouts and workers that differ in effort.
generation: newest
prompt: Find every place that reads the config file, then make them share one loader. Done when the tests pass.

parents:
  sol:
    effort: medium
    purpose: coordinating scouts and workers
    ladder:
      - { work: "Narrow read-only question: find files, trace a path, find tests", role: sol-scout }
      - { work: "Scoped change, checks, supporting work", role: sol-worker }
      - { work: Hard or ambiguous work, role: sol-smart-worker }

roles:
  sol-scout:
    family: sol
    effort: low
    description: Answers one narrow, read-only question about the code.
    text: sol-team/roles/scout.md
    read_only: true
  sol-worker:
    family: sol
    effort: medium
    description: Scoped changes, checks and supporting work.
    text: sol-team/roles/worker.md
  sol-smart-worker:
    family: sol
    effort: high
    description: Hard or ambiguous work. The only worker that may enlist help.
    text: sol-team/roles/smart-worker.md
    delegates: true
default_role: sol-worker
allows_history: true
enforces: [spawn_model, long_waits]

files:
  AGENTS.md: sol-team
  .agents/skills/delegate-work/SKILL.md: sol-team
