- id: orchestrator-status
  name: orchestrator status
  description: Fails when the Codex setup is out of date, or holds conflict markers.
  entry: orchestrator status
  language: python
  pass_filenames: false
  always_run: true
- id: orchestrator-doctor
  name: orchestrator doctor
  description: Fails when Codex would drop or hide a part of the setup. Needs no Codex.
  entry: orchestrator doctor --ci
  language: python
  pass_filenames: false
  always_run: true
