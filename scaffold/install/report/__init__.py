"""Build the result that is reported to the user from a plan."""
