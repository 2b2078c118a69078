"""A pytest plugin that keeps the CPU busy with tests, not with disk waits or garbage collection."""

import gc
import os
import shutil
import tempfile

import pytest

_TMPFS = "/dev/shm"
_MIN_FREE_BYTES = 4 * 2**30  # A run writes under 2 GiB.


def _is_tmpfs_usable():
    return (
        os.path.isdir(_TMPFS)
        and os.access(_TMPFS, os.W_OK)
        and not os.statvfs(_TMPFS).f_flag & os.ST_NOEXEC
        and shutil.disk_usage(_TMPFS).free >= _MIN_FREE_BYTES
    )


def pytest_configure():
    """Keep temporary files in memory unless TMPDIR is set: Codex and the CLI both call fsync."""
    if "TMPDIR" not in os.environ and _is_tmpfs_usable():
        os.environ["TMPDIR"] = tempfile.tempdir = _TMPFS


@pytest.fixture(scope="session", autouse=True)
def remove_temporary_files(request, tmp_path_factory):
    """Free the memory after a run with no failure. pytest would keep the last three runs."""
    yield
    if not request.session.testsfailed and tmp_path_factory.getbasetemp().is_relative_to(_TMPFS):
        shutil.rmtree(tmp_path_factory.getbasetemp(), ignore_errors=True)


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Add one worker, which uses the core of a test that waits for a timeout or a download."""
    return (yield) + 1


def pytest_collection_modifyitems(items):
    """Run the slow tests first, so that no worker is idle while the last one finishes."""
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)
    items.sort(key=lambda item: item.path.name != "test_installed.py")  # The longest of all.


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection traverses every module and test item.
