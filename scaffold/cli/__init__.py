"""Implement the command line: commands, reports, terminal output and the error boundary."""
