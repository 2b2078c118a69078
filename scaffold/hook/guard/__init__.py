"""Enforce the setup's rules on a session.

`handlers` loads the session's state, updates it from Codex's logs, evaluates the rules and records
the outcome. A rule changes nothing: it maps an event and a `RuleContext` to a decision.
"""
