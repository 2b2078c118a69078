"""Mirror the Codex home with symlinks, because no option makes Codex skip a file in it."""

import os
from collections.abc import Collection

from scaffold.codex.effective_config import EffectiveConfig
from scaffold.codex.layout import get_codex_home

_AUTH_FILE = "auth.json"


def create_linked_home(
    directory: str, excluded_names: Collection[str], user_config: EffectiveConfig
) -> bool:
    """Create `directory`, with a symlink to each entry of the home except `excluded_names`.

    Codex writes logs and refreshed credentials through the symlinks. Return False if Codex could
    not use such a directory as its home.
    """
    home = os.path.abspath(get_codex_home())
    names = set(os.listdir(home))
    credentials_store = user_config.get_string(("cli_auth_credentials_store",))
    # Keyring credentials are keyed by the path of the home directory.
    if credentials_store in ("keyring", "auto") and _AUTH_FILE not in names:
        return False
    os.mkdir(directory)
    try:
        for name in names.difference(excluded_names):
            target = os.path.join(home, name)
            os.symlink(target, os.path.join(directory, name), os.path.isdir(target))
    except OSError:  # Windows allows symlinks only in Developer Mode.
        return False
    return True
