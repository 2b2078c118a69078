"""Cache parsed YAML documents by content, because importing PyYAML takes a fifth of an upgrade.

The cache replaces only the parser. The caller validates the document on every run.
"""

import json
from collections.abc import Callable
from contextlib import suppress

import msgspec

from scaffold.system import cache_directory, files, staging
from scaffold.system.digests import compute_digest
from scaffold.system.files import Table


def parse_cached(parse_document: Callable[[str, str], Table], text: str, path: str) -> Table:
    """Return `parse_document(text, path)`, from the user's cache directory if `text` is in it."""
    digest = compute_digest(files.encode_text(text))
    # The first hex digit names the file, which limits the cache to 16 documents.
    cache_path = cache_directory.get_cache_path(f"yaml-document-{digest[0]}.json")
    with suppress(OSError, ValueError, KeyError), open(cache_path, "rb") as file:
        return msgspec.convert(json.load(file), dict[str, Table])[digest]
    document = parse_document(text, path)
    # The cache is optional, and JSON cannot represent a date or a key that is not a string.
    with suppress(OSError, TypeError, ValueError):
        entry = json.dumps({digest: document})
        if json.loads(entry)[digest] == document:
            cache_directory.create_cache_directory()
            staging.write_private_file(cache_path, entry)
    return document
