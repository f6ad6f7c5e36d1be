"""The project file: upgrades, backups, and files that are damaged or come from a stranger."""

import io
import os
import shutil
import sqlite3
import threading
import time
import zipfile
from contextlib import closing
from pathlib import PureWindowsPath

import numpy as np
import pytest
from command_line import attempt, gemv

from gemv_desktop.errors import UserError
from gemv_desktop.llm.chat import Reply, Request
from gemv_desktop.project import backups, connection, schema
from gemv_desktop.project.codec import pack, unpack, unpack_all
from gemv_desktop.project.exchanges import find_replies, save_exchange
from gemv_desktop.project.file import Project

DAY = 24 * 3600


@pytest.fixture
def project(tmp_path):
    project = Project.open_or_create(tmp_path / "study.gemv")
    project.save_setting("kept", 7)
    return project


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as other:
        other.executescript(script)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def overwrite_third_page(path):
    with path.open("rb+") as stream:
        stream.seek(2 * 4096)
        stream.write(b"\xff" * 4096)


def test_a_conversation_that_is_sent_many_times_is_stored_once(tmp_path):
    project, prompt = Project.open_or_create(tmp_path / "study.gemv"), np.random.default_rng(0).bytes(5000).hex()
    requests = [Request((("user", prompt),), seed, 10) for seed in range(50)]
    replies, empty = [Reply(f"draft {seed}", True) for seed in range(50)], project.path.stat().st_size
    for request, reply in zip(requests, replies, strict=True):
        save_exchange(project, "llm", request, reply)
    assert project.path.stat().st_size - empty < 4 * len(prompt)
    assert find_replies(project, "llm", requests) == replies
    assert find_replies(project, "another", requests[:1]) == [None]


def test_an_older_file_is_backed_up_and_upgraded_whole_or_not_at_all(project, tmp_path, monkeypatch):
    change, before = "INSERT INTO settings VALUES ('added', '1');", project.path.read_bytes()
    released = schema.MIGRATIONS

    def release(name, script):
        (tmp_path / name).mkdir()
        (tmp_path / name / "next.sql").write_text(script)
        monkeypatch.setattr(schema, "MIGRATIONS", (*released, str(tmp_path / name)))

    release("broken", f"{change} SELECT * FROM nowhere;")
    with pytest.raises(UserError):
        Project.open(project.path)
    assert project.path.read_bytes() == before

    release("sound", f"{change} ALTER TABLE settings ADD COLUMN note TEXT;")
    for _ in range(2):  # a second upgrade would break the key's uniqueness
        assert (Project.open(project.path).setting("kept"), project.setting("added")) == (7, 1)
    (backup,) = backups.list_backups(project.path)
    assert backup.old_format == len(released)
    assert (Project(backup.path).setting("kept"), Project(backup.path).setting("added")) == (7, None)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        ("PRAGMA user_version = 99", "newer"),
        ("PRAGMA application_id = 5", "not a GEM-V project"),
        (lambda path: path.write_bytes(b""), "not a GEM-V project"),
        (lambda path: path.write_text("word,onset\n" * 500), "not a GEM-V project"),
        (lambda path: os.truncate(path, 3 * 4096), "damaged"),
        (overwrite_third_page, "damaged"),
        ("CREATE TRIGGER wipe AFTER INSERT ON settings BEGIN DELETE FROM versions; END", "wipe"),
        ("DROP TRIGGER frozen_stories_never_change", "frozen_stories_never_change"),
        (
            "DROP TABLE settings; CREATE VIEW settings AS "
            "WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM endless) SELECT max(n) FROM endless",
            "settings",
        ),
        ("INSERT INTO stories (subject, name, recipe) VALUES ('S', '../../notes', '{}')", "another folder"),
        (
            "INSERT INTO subjects (name, folder, voxels, problems, digest, test_stories, plan) "
            "VALUES ('S', '', 1e12, '[]', '', '[]', '{}')",
            "past the limit",
        ),
        (
            lambda path: path.with_name("study.gemv-journal").write_bytes(bytes.fromhex("00d9d505f920a163d7")),
            "not written by this app",
        ),
    ],
)
def test_a_file_that_is_not_sound_is_refused_by_name_and_untouched(project, tmp_path, spoil, reason):
    spoil(project.path) if callable(spoil) else run_sql(project.path, spoil)
    before = files_in(tmp_path)
    for arguments in (("table", project.path, "voxels"), ("import", project.path, tmp_path)):
        with pytest.raises(UserError, match=reason) as raised:
            Project.open_or_create(project.path)
        assert str(project.path) in str(raised.value)
        assert attempt(*arguments)[0] == 1
    assert files_in(tmp_path) == before


def test_another_programs_unfinished_database_is_not_finished_for_it(tmp_path):
    with closing(sqlite3.connect(tmp_path / "live.db")) as live:
        live.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        for ending in ("", "-wal"):
            shutil.copy(tmp_path / f"live.db{ending}", tmp_path / f"other.gemv{ending}")
    before = files_in(tmp_path)
    with pytest.raises(UserError, match="not a GEM-V project"):
        Project.open(tmp_path / "other.gemv")
    assert files_in(tmp_path) == before


def test_pickles_and_arrays_that_grow_are_refused():
    pickled, bomb = io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([{}]), allow_pickle=True)
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros.npy", pack(np.zeros(10**5)))
    boastful = pack(np.zeros(10)).replace(b"(10,), }" + b" " * 10, b"(100000000000,), }")
    for read, blob in (
        (unpack, pickled.getvalue()),
        (unpack, boastful),
        (unpack, "text"),
        (unpack_all, bomb.getvalue()),
    ):
        with pytest.raises(UserError, match="damaged array"):
            read(blob)


def test_backups_keep_the_latest_and_one_for_each_recent_day(project):
    noon = time.mktime((2024, 3, 1, 12, 0, 0, 0, 0, -1))
    for day in range(9):
        for minute in range(6):
            project.save_setting("when", [day, minute])
            os.utime(project.path, (noon + day * DAY + minute * 60,) * 2)
            assert backups.back_up(project.path) == backups.back_up(project.path)
    kept = [Project(own.path).setting("when") for own in backups.list_backups(project.path)]
    assert kept == [[8, minute] for minute in (5, 4, 3, 2, 1)] + [[day, 5] for day in (7, 6, 5, 4, 3, 2)]


def test_a_backup_never_holds_half_a_transaction(project):
    finished = threading.Event()

    def write():
        for number in range(40):
            with project.writing() as database:
                for key in ("first", "second"):
                    database.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [key, f'"{str(number) * 9000}"'])
        finished.set()

    threading.Thread(target=write).start()
    while not finished.is_set():
        copy = Project.open(backups.back_up(project.path))
        assert copy.setting("first") == copy.setting("second")


def test_a_damaged_project_displaces_no_backup_and_is_restored_beside_itself(project, tmp_path):
    project.cache.save("weights", np.arange(3))
    gemv("backups", project.path, "--now")
    project.save_setting("kept", 8)
    assert len(gemv("backups", project.path, "--now").splitlines()) == 2
    overwrite_third_page(project.path)
    before = files_in(tmp_path)
    with pytest.raises(UserError, match="damaged"):
        backups.back_up(project.path)
    assert files_in(tmp_path) == before

    for options, name, value in (((), "study-restored", 8), (("--backup", 2), "study-restored-2", 7)):
        gemv("restore", project.path, *options)
        restored = Project.open(tmp_path / f"{name}.gemv")
        assert restored.setting("kept") == value and restored.cache.has("weights")
    assert "never replaced" in attempt("restore", project.path, "--to", project.path)[2]
    assert before.items() <= files_in(tmp_path).items()


def test_changes_by_another_program_are_noticed_and_ones_own_are_not(project):
    seen = project.outside_changes()
    project.save_setting("kept", 8)
    assert project.outside_changes() == seen
    run_sql(project.path, f"INSERT INTO settings VALUES ('other', '\"{'x' * 9000}\"')")
    project.save_setting("kept", 9)  # must not hide it
    assert project.outside_changes() == seen + 1


def test_any_path_can_hold_a_project(tmp_path):
    Project.open_or_create(tmp_path / "100% née #1 & mode=ro.gemv").save_setting("kept", 7)
    assert connection.uri_of(PureWindowsPath(r"\\lab\fmri\a b.gemv")) == "file:////lab/fmri/a%20b.gemv"


def test_a_locked_project_says_so(project, monkeypatch):
    monkeypatch.setattr(connection, "BUSY_SECONDS", 0.01)
    with closing(sqlite3.connect(project.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        for act in (lambda: project.save_setting("kept", 8), lambda: backups.back_up(project.path)):
            with pytest.raises(UserError, match="Another program"):
                act()
    assert project.setting("kept") == 7
