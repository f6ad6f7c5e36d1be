"""A full disk, a read-only folder, a deleted cache, an unplugged drive and too little memory."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
from command_line import attempt, content, gemv, refusal, table, using

from gemv_desktop import cli, log
from gemv_desktop.demo.dataset import SUBJECT
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project import backups
from gemv_desktop.project.cache import Cache
from gemv_desktop.project.file import Project
from gemv_desktop.project.stories import load_stories
from gemv_desktop.workflow import editing, preferences, scoring
from gemv_desktop.workflow.fitted import FittedSubject

NOBODY = 65534


@contextmanager
def files_no_larger_than(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def without_privileges():
    if not hasattr(os, "geteuid"):
        pytest.skip("needs POSIX permissions")
    if is_root := os.geteuid() == 0:
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        if is_root:
            os.setresuid(0, 0, 0)


def test_a_full_disk_says_so_and_leaves_no_part_of_anything(tmp_path):
    project = Project.open_or_create(tmp_path / "study.gemv")
    before, size = content(project.path), project.path.stat().st_size
    for room, write in (
        (size + 9000, lambda: project.save_setting("large", "x" * size)),
        (9000, lambda: project.cache.save("large", np.zeros(size))),
        (9000, lambda: backups.back_up(project.path)),
        (9000, lambda: Project.open_or_create(tmp_path / "new.gemv")),
    ):
        with files_no_larger_than(room), pytest.raises(UserError, match="full") as raised:
            write()
        assert "partial" not in str(raised.value)
    assert content(project.path) == before
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [project.path]
    project.save_setting("large", "x" * size)


def test_a_project_in_a_read_only_folder_can_be_read(written, monkeypatch):
    paragraphs = table(written, "paragraphs")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        project = Project(Path(shutil.copy(written.path, folder)))
        monkeypatch.setattr(preferences, "preferences_path", lambda: Path(folder) / "preferences.json")
        project.path.chmod(0o666), Path(folder).chmod(0o555)
        with without_privileges():
            assert table(project, "paragraphs") == paragraphs
            status, _, said = attempt("approve", project.path, "story1")
            assert status == 1 and "read-only" in said and table(project, "paragraphs") == paragraphs
            with pytest.raises(UserError, match="read-only"):
                project.cache.save("weights", np.zeros(1))


def test_a_cache_that_is_deleted_in_the_middle_of_work_gives_the_same_numbers(fitted, monkeypatch):
    def responses():
        subject = FittedSubject(fitted, SUBJECT, Progress())
        return subject.catalogues[0].responses(subject.voxel_directions(np.arange(3)))

    expected, load, deleted = responses(), Cache.load, set()

    def vanishing(cache, name):
        array = load(cache, name)
        if array is not None and name in {"states-0", "weights-0"} - deleted:
            deleted.add(name)
            (cache.folder / f"{name}.npy").unlink()
        return array

    monkeypatch.setattr(Cache, "load", vanishing)
    np.testing.assert_allclose(responses(), expected, atol=0.02)
    assert len(deleted) == 2


def test_without_dataset_or_cache_stories_are_still_edited_scored_and_exported(written, llm, tmp_path):
    with written.writing() as database:
        database.execute("UPDATE subjects SET folder = ?", [str(tmp_path / "unplugged")])
    written.cache.clear()
    assert "Connect its drive" in refusal("explain", written.path, "--voxel", 1, *using(llm))
    editing.edit_text(written, load_stories(written)[0], 1, "We ate warm bread and soup by the fire.")
    scoring.score_story(written, load_stories(written)[0], Progress())
    assert table(written, "paragraphs")[1]["drive"]
    gemv("approve", written.path, "story1")
    gemv("export", written.path, tmp_path / "out")
    assert "warm bread" in (tmp_path / "out" / "story1.txt").read_text()


def test_a_project_whose_drive_is_unplugged_does_not_come_back_empty(tmp_path):
    project = Project.open_or_create(tmp_path / "study.gemv")
    project.path.rename(tmp_path / "away")
    with pytest.raises(UserError, match="no longer at"):
        project.save_setting("kept", 7)
    assert not project.path.exists()


def test_a_backup_that_fails_does_not_fail_the_command(written):
    backups.backup_folder(written.path).write_text("in the way")
    status, _, said = attempt("approve", written.path, "story1")
    assert status == 0 and "No backup" in said
    backups.backup_folder(written.path).unlink()
    gemv("approve", written.path, "story2"), table(written, "paragraphs")
    (backup,) = backups.list_backups(written.path)
    with closing(sqlite3.connect(backup.path)) as copy:
        assert list(copy.iterdump()) == content(written.path)


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (MemoryError(), "not enough memory"),
        (RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"), "not enough memory"),
        (KeyError("sk-made-up-0123456789"), "gemv.log"),
    ],
)
def test_an_error_that_was_not_foreseen_is_one_line_and_logged_without_keys(error, said, tmp_path, monkeypatch, capsys):
    def fail(_):
        raise error

    monkeypatch.setattr(log, "log_path", lambda: tmp_path / "gemv.log")
    monkeypatch.setenv("GEMV_LLM_API_KEY", "sk-made-up-0123456789")
    monkeypatch.setattr(Project, "open", fail)
    assert cli.run(["table", "study.gemv", "voxels"]) == 1
    (line,), logged = capsys.readouterr().err.splitlines(), log.log_path().read_text()
    assert said in line and "in fail" in logged and "sk-made" not in line + logged
