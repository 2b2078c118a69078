"""Compute truncated SHA-256 digests of content."""

import hashlib


def compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
