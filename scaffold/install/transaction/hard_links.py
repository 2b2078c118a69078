"""Preserve the hard links of a file that is replaced by a rename.

Before the rename, the old inode gets one more link, in the staging directory. Afterwards it
receives the new text and is renamed back. The managed path is therefore never partly written.
"""

import os
from collections.abc import Iterable

from scaffold.system import files, paths, staging
from scaffold.system.errors import FileSystemError


def retain_inode(real_path: str, link_path: str) -> None:
    """Link `link_path` to the file at `real_path`, if that file has other hard links."""
    if os.stat(real_path).st_nlink < 2 or os.path.lexists(link_path):
        return
    if not os.access(real_path, os.W_OK):
        raise FileSystemError(
            f"{real_path} is read-only and has another hard link. Make it writable, then try again."
        )
    os.link(real_path, link_path)


def restore_inode(real_path: str, link_path: str, old_text: str, new_text: str) -> bool:
    """Copy `real_path` into the inode retained at `link_path`, and rename that over `real_path`.

    Return False, and leave the two files separate, if the inode was edited through another link.
    `old_text` is its text before the run, and `new_text` is what a killed run was writing to it.
    """
    current_text = staging.read_with_retry(real_path)
    if current_text is None or paths.is_same_file(real_path, link_path):
        staging.delete_file(link_path)
        return True
    with open(link_path, "r+b") as file:
        is_unedited = _is_partial_overwrite(file.read(), old_text, (new_text, current_text))
        if is_unedited:
            file.seek(0)
            file.write(files.encode_text(current_text))
            file.truncate()
            os.fsync(file.fileno())
    if is_unedited:
        staging.replace_file(link_path, real_path)
    else:
        staging.delete_file(link_path)
    return is_unedited


def _is_partial_overwrite(data: bytes, old_text: str, new_texts: Iterable[str]) -> bool:
    """Return True if `data` is `old_text`, overwritten by any prefix of one of `new_texts`."""
    old_data = files.encode_text(old_text)
    for new_data in map(files.encode_text, new_texts):
        written_count = len(os.path.commonprefix([data, new_data]))  # noqa: RUF071
        if data == new_data or data[written_count:] == old_data[written_count:]:
            return True
    return False
