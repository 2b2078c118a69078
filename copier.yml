# The only definition of the questions. Stock copier and the CLI both evaluate this file.
# Add no tasks, migrations or extensions: any of them makes an untrusted `copier update` fail.

_min_copier_version: "9.12.0" # Older releases modify skipped files on update.
_subdirectory: templates/copier
_answers_file: .copier-answers.orchestrator.yml
_envops:
  keep_trailing_newline: true
  trim_blocks: true
  lstrip_blocks: true

# Stock copier cannot merge into a file that it shares with the user. `orchestrator sync` does.
_skip_if_exists:
  - /AGENTS.md
  - /.codex/config.toml
  - /.codex/orchestrator/state.json
  - /.codex/orchestrator/.gitattributes
_message_after_copy: &finish |
  Now run `orchestrator sync`. It merges the setup into AGENTS.md, .codex/config.toml
  and .codex/hooks.json, which copier cannot edit.

  To get that command: uv tool install git+URL, with this template's URL. pipx works too.
  To update later: copier update -a .copier-answers.orchestrator.yml
_message_after_update: *finish

release:
  type: str
  when: false
  default: "0.3.0"

data:
  type: yaml
  when: false
  default: !include variants/*.yml

guard_rules:
  type: yaml
  when: false
  default:
    - default-role
    - nesting
    - own-family
    - fallback
    - history
    - short-waits
    - sleep
    - interrupt
    - max-spawns
    - budget
    - read-only
    - file-claims
    - verify
    - summary

# "project", or "user" for `orchestrator init --user`.
level:
  type: str
  when: false
  default: project

variant:
  type: str
  help: Which setup? (`orchestrator variants` describes them)
  default: current
  choices: >-
    {% from 'templates/data.jinja' import variants with context %}
    {{ variants | map(attribute='name') | sort | to_json }}

parent:
  type: str
  help: The parent's model family (astra, sol, luna, spark), or "default" to name none
  default: default
  validator: "{% include 'templates/checks/parent.jinja' %}"

spark:
  type: bool
  help: Install the optional Spark worker, if the variant has one?
  default: true

guard:
  type: bool
  help: Enforce the routing with Codex hooks? (each user must approve them)
  default: false

optional_roles:
  type: yaml
  help: "Roles to add or to leave out, such as {reviewer: true, sol-escalation: false}"
  default: {}
  validator: "{% include 'templates/checks/optional-roles.jinja' %}"

added_roles:
  type: yaml
  help: "Your own roles, and when to use each, such as {docs-writer: Documentation}"
  default: {}
  validator: "{% include 'templates/checks/added-roles.jinja' %}"

models:
  type: yaml
  help: "Other models for a family, a role or the parent, such as {luna: gpt-6-luna}"
  default: {}
  validator: "{% include 'templates/checks/models.jinja' %}"

verify:
  type: yaml
  help: "Commands that every worker must run after changing files, such as [make test]"
  default: []
  validator: "{% include 'templates/checks/verify.jinja' %}"

max_workers:
  type: int
  help: The most workers at once, or 0 to leave that to Codex
  default: 0
  validator: >-
    {% if not 0 <= max_workers <= 64 %}
    The most workers at once must be from 1 to 64, not {{ max_workers }}.
    {% endif %}

max_spawns:
  type: int
  help: The most spawns and follow-ups for one prompt (turns the guard on), or 0 for the guard's 24
  default: 0
  validator: >-
    {% if not (0 <= max_spawns and max_spawns <= 10000) %}
    The most spawns for one prompt must be from 1 to 10,000, not {{ max_spawns }}.
    {% endif %}

session_budget:
  type: yaml # Not float: one template engine would write 5 and the other 5.0.
  help: The cost in USD at which a session stops delegating (turns the guard on), or 0 for no budget
  default: 0
  validator: >-
    {% if session_budget is not number or session_budget is boolean
    or not (session_budget == 0 or (0.01 <= session_budget and session_budget <= 1000000)) %}
    The session budget must be from 0.01 to 1,000,000 USD, not {{ session_budget }}.
    {% endif %}

disabled_rules:
  type: yaml
  help: "The guard's rules to switch off, such as [sleep, summary]"
  default: []
  validator: "{% include 'templates/checks/disabled-rules.jinja' %}"

# Its validator computes the setup, so it follows every answer that the setup depends on.
efforts:
  type: yaml
  help: "Other efforts for a family, a role or the parent, such as {luna-worker: medium}"
  default: {}
  validator: "{% include 'templates/checks/efforts.jinja' %}"

# The answers above are the effective ones. These three record which of them come from a team's
# file, and no template reads them: see scaffold/setup/layers.py.
extends:
  type: str
  help: The team file that `orchestrator upgrade` reads, as a path or a git URL, or nothing
  default: ""
  validator: >-
    {% if extends | regex_search('(?i)https?://[^/]*@|://[^/@]*:[^/]*@|://.*[?]') %}
    extends would store the credentials in its URL. Leave them to git's credential helper.
    {% endif %}

inherited:
  type: yaml
  help: The answers that were last read from the team file (keep this as it is)
  default: {}

own_answers:
  type: yaml
  help: Your own answers that equal the inherited or default value (keep this as it is)
  default: []

# `copier update` would overwrite or delete a file that git ignores, or one that the user kept in
# place of ours. The CLI lists those here, and updates them itself.
left_alone:
  type: yaml
  help: Files that copier must leave to `orchestrator sync` (keep this as it is)
  default: []

# The variant with the answers applied. scaffold/setup/model.py has its type.
setup:
  type: json
  when: false
  default: >-
    {% from 'templates/setup.jinja' import resolved with context %}
    {{ resolved | to_json(ensure_ascii=false) }}

# Path to text, for everything that the answers install.
files:
  type: json
  when: false
  default: "{% include 'templates/manifest.jinja' %}"

# The paths that stock copier writes.
copied:
  type: json
  when: false
  default: "{% include 'templates/copied.jinja' %}"
