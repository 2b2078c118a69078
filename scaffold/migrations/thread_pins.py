"""Move the model pins that release 0.1.0 stored, in directories named by a longer hash."""

import os
from contextlib import suppress

_DIGEST_BYTES = 16
_PIN_FILE = "pin.json"


def migrate_pin(session_id: str, pin_path: str) -> None:
    """Move the 0.1.0 pin of `session_id`, if it has one, to `pin_path`."""
    root_directory = os.path.dirname(os.path.dirname(pin_path))
    with suppress(FileNotFoundError):
        if any(len(name) == 2 * _DIGEST_BYTES for name in os.listdir(root_directory)):
            from hashlib import blake2b

            digest = blake2b(session_id.encode("utf-8", "replace"), digest_size=_DIGEST_BYTES)
            os.rename(os.path.join(root_directory, digest.hexdigest(), _PIN_FILE), pin_path)
