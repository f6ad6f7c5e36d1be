"""The cache trusts only whole files, keeps to its folder and keeps to its size."""

import os
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemv_desktop.errors import UserError
from gemv_desktop.files import SCRATCH_PREFIX, plain_name
from gemv_desktop.project import cache as caching
from gemv_desktop.project.cache import Cache
from gemv_desktop.project.file import Project


@pytest.fixture
def cache(tmp_path):
    yield Cache(tmp_path / "home" / "study.gemv-cache")
    caching.configure(None, 0)


def age(path, days):
    os.utime(path, (time.time() - days * 24 * 3600,) * 2)


@pytest.mark.parametrize("length", [0, 50, 128, 500])
def test_a_file_that_was_cut_short_is_made_again(cache, length):
    cache.save("weights", np.zeros(100))
    os.truncate(cache.folder / "weights.npy", length)
    assert cache.get("weights", lambda: np.ones(100)).sum() == 100


def test_a_file_is_on_the_disk_before_it_has_its_name(cache, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_size, cache.has("weights"))))
    cache.save("weights", np.zeros(100))
    assert synced == [(cache.size(), False)]


def test_old_scratch_files_are_swept_and_those_being_written_are_not(cache):
    inner = cache.within("model")
    inner.save("weights", np.zeros(1))
    old, new = (inner.folder / f"{SCRATCH_PREFIX}{name}.npy" for name in ("old", "new"))
    old.touch(), new.touch(), age(old, 1), age(inner.folder / "weights.npy", 9)
    cache.sweep()
    assert not old.exists() and new.exists() and inner.has("weights")


def test_no_name_leads_out_of_the_cache(cache, tmp_path):
    names = ["..", "../..", "fit-/../../x", str(tmp_path / "x"), "", "nul", "a\0b", "x" * 999]
    for number, name in enumerate(names):
        cache.within(name).save(name, np.array([number]))
    assert [cache.within(name).load(name)[0] for name in names] == list(range(len(names)))
    assert {path.parent.parent for path in tmp_path.rglob("*.npy")} == {cache.folder}


@given(st.text(), st.text())
def test_plain_names_are_harmless_and_distinct(text, other):
    name = plain_name(text)
    assert name and name[0] not in ".-" and not set(name) & set('/\\:*?"<>|\0\n') and len(name.encode()) < 200
    assert (name == plain_name(other)) == (text == other)


@pytest.mark.parametrize("link", [".", "model"])
def test_nothing_is_written_or_deleted_through_a_link(cache, tmp_path, link):
    own = tmp_path / "own" / "responses.npy"
    own.parent.mkdir(), own.touch(), age(own, 9)
    (cache.folder / link).parent.mkdir(parents=True)
    (cache.folder / link).symlink_to(own.parent)
    with pytest.raises(UserError, match="link"):
        cache.within("model").save("weights", np.zeros(1))
    cache.shrink_to(-1), cache.clear()
    assert list(own.parent.iterdir()) == [own]


def test_the_limit_evicts_what_has_gone_unused_the_longest_but_nothing_in_use(cache):
    for days, name in enumerate("abcd", 2):
        cache.save(name, np.zeros(1000))
        age(cache.folder / f"{name}.npy", days)
    caching.configure(None, cache.size() + 500)
    cache.load("d")
    cache.save("e", np.zeros(1000))
    assert sorted(path.stem for path in cache.folder.iterdir()) == list("abde")
    caching.configure(None, 1)
    cache.save("f", np.zeros(1000))
    assert sorted(path.stem for path in cache.folder.iterdir()) == list("def")


def test_projects_of_one_name_do_not_share_a_chosen_cache_folder(cache, tmp_path):
    caching.configure(tmp_path / "scratch", 0)
    folders = {Project(tmp_path / lab / "study.gemv").cache.folder for lab in ("mine", "theirs")}
    assert len(folders) == 2 and {folder.parent for folder in folders} == {tmp_path / "scratch"}


def test_arrays_made_together_are_never_mixed_with_older_ones(cache):
    names = ["components", "basis"]
    cache.get_all(names, lambda: [np.zeros(1), np.zeros(1)])
    (cache.folder / "components.npy").unlink()
    with pytest.raises(ValueError, match="pickle"):  # stops it after the first
        cache.get_all(names, lambda: [np.ones(1), np.array([None])])
    assert not cache.has(*names)
