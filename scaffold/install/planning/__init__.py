"""Compute an InstallPlan from the base, local and target states, without writing any file."""
