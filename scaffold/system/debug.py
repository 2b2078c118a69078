"""Write the debug log to stderr when ORCHESTRATOR_DEBUG=1.

The log must contain no prompt and no config value. `logging` is imported only when it is enabled.
"""

import os
from collections.abc import Sequence

ENVIRONMENT_VARIABLE = "ORCHESTRATOR_DEBUG"
_LOGGER_NAME = "orchestrator"


def is_debug_enabled() -> bool:
    return os.environ.get(ENVIRONMENT_VARIABLE) == "1"


def log_debug(message: str, *arguments: object) -> None:
    """Log `message`, formatted with `arguments` as by `logging.debug`."""
    if not is_debug_enabled():
        return
    import logging

    logger = logging.getLogger(_LOGGER_NAME)
    if not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(name)s[%(process)d]: %(message)s"))
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)
        logger.propagate = False
    logger.debug(message, *arguments)


def log_command(command: Sequence[str]) -> None:
    """Log the executable, the subcommands and the option names of `command`.

    Every argument after the first option is redacted, unless it is an option name, because it may
    be a prompt, a config value or a URL with credentials.
    """
    if not is_debug_enabled():
        return
    import re

    words = []
    has_seen_option = False
    for argument in command:
        if option := re.fullmatch(r"(?s)(--[a-z][a-z-]*|-[A-Za-z]|--)(=.*)?", argument):
            has_seen_option = True
            words.append(option[1] + ("=..." if option[2] else ""))
        else:
            words.append("..." if has_seen_option else argument)
    log_debug("run: %s", " ".join(words))
