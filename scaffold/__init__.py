"""Install a multi-agent setup for OpenAI Codex into a repository, and keep it up to date."""

__version__ = "0.3.0"
