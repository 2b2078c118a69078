"""Define one command per module.

`--help` imports every module, so each command imports its implementation inside its function.
"""
