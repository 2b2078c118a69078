"""Handle what the interrupted runs of earlier releases left."""

import os

# The journal of release 0.1.0. It is reported, and never replayed.
OBSOLETE_JOURNAL_NAMES = (".orchestrator-journal.json",)


def delete_nested_staging(staging_directory: str) -> None:
    """Delete `staging_directory`, which release 0.2.0 made in each directory that a run created.

    The journal has the same texts, so recovery stages them again.
    """
    if os.path.isdir(staging_directory):
        import shutil

        shutil.rmtree(staging_directory)
