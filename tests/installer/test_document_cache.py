"""Test that the cache of parsed team files never changes a result."""

import pytest

from scaffold.setup import data_file, document_cache


@pytest.fixture
def cache_root(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def parse_text(text, parser=data_file.parse_document):
    return document_cache.parse_cached(parser, text, "team.yml")


def test_known_text_is_not_parsed_again(cache_root):
    parse_text("guard: yes\n")
    assert parse_text("guard: yes\n", lambda *_: pytest.fail("parsed again")) == {"guard": True}


def test_each_text_gets_its_own_document_from_a_bounded_cache(cache_root):
    for count in [*range(100), *range(100)]:
        assert parse_text(f"max_workers: {count}\n") == {"max_workers": count}
    assert len(list(cache_root.rglob("*.json"))) <= 16


@pytest.mark.parametrize("text", ["_since: 2026-01-02", "models: {1: a}", "_tags: !!set {a}"])
def test_value_without_a_json_form_keeps_its_type(cache_root, text):
    assert parse_text(text) == parse_text(text) == data_file.parse_document(text, "team.yml")


@pytest.mark.parametrize("content", [b"", b"[]", b'{"a": 1}', b"\xff"])
def test_corrupt_cache_is_ignored(cache_root, content):
    parse_text("guard: true\n")
    [cache_path] = cache_root.rglob("*.json")
    cache_path.write_bytes(content)
    assert parse_text("guard: true\n") == {"guard": True}


def test_unwritable_cache_is_ignored(cache_root):
    cache_root.write_text("A file in place of the directory.")
    assert parse_text("guard: true\n") == {"guard": True}
