# A team's answers. Apply them with: orchestrator init --data-file customised.yml
parent: sol
guard: true
spark: false
efforts:
  luna-worker: medium
added_roles:
  docs-writer: Changes to the manual or the README
verify:
  - make lint
  - make test
max_workers: 2
