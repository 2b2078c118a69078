name: v1-sol-luna
alias: v1
summary: Sol plans, Luna implements, and Terra takes what Luna cannot.
generation: preserved
successor: current
prompt: Add pagination to the list endpoint. Keep the response fields. Done when the tests pass.

parents:
  sol:
    effort: medium
    purpose: a fixed workflow with a mandatory work package
    ladder:
      - { work: Bounded implementation, role: luna-worker }
      - { work: Luna failed once, keep: "tighten or split the brief, then retry Luna" }
      - { work: Luna failed on a clear brief, role: terra-worker }
      - { work: Architecture, keep: "keep it, and ask the user for Sol at high effort" }

roles:
  luna-worker:
    family: luna
    effort: high
    description: Bounded implementation, tests and fixes.
    text: shared/roles/bounded-work.md
  terra-worker:
    family: terra
    effort: high
    description: Bounded work that Luna could not finish from a clear brief.
    text: shared/roles/investigation.md
default_role: luna-worker

package: [Goal, Context, Scope, Do not touch, Contract, Done when, Validation, Return]
files:
  AGENTS.md: workflow
  .agents/skills/delegate-work/SKILL.md: workflow
