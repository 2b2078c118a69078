"""Implement the operation behind init, upgrade, sync, status and remove. Start at operation.py.

The base is the last recorded state, local is the current content of the files, and the target is
what the template renders now. `planning` computes a Plan from the three, and `transaction` applies
it.
"""
