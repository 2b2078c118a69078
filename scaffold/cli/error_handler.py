"""Convert any exception to a one-line message and an exit code."""

from scaffold import __version__
from scaffold.system.errors import Exit, OrchestratorError, format_error

INTERRUPTED_EXIT_CODE = 130


def describe_error(error: Exception) -> tuple[int, str]:
    """Return the exit code and the message for `error`."""
    if isinstance(error, OrchestratorError):
        return error.exit_code, format_error(error)
    if isinstance(error, OSError):
        return Exit.REFUSED, format_error(error)
    message = f"orchestrator {__version__} failed with an internal error ({type(error).__name__})."
    return Exit.REFUSED, f"{message} {_save_traceback(error)}"


def report_error(error: Exception, *, as_json: bool) -> int:
    """Print `error` as the failure of the whole command, and return its exit code."""
    from scaffold.cli import terminal

    exit_code, message = describe_error(error)
    terminal.print_error(message)
    if as_json:
        terminal.print_json({"exit_code": exit_code, "error": message})
    return exit_code


def _save_traceback(error: Exception) -> str:
    import tempfile
    import traceback

    try:
        with tempfile.NamedTemporaryFile(
            "w",
            encoding="utf-8",
            errors="replace",
            prefix="orchestrator-",
            suffix=".log",
            delete=False,
        ) as log_file:
            traceback.print_exception(error, file=log_file)
    except OSError as save_error:
        return f"Its traceback could not be saved: {save_error.strerror}."
    return f"Please report it, with the traceback in {log_file.name}"
