import sqlite3
from contextlib import closing

import numpy as np

from gemv_desktop.llm.chat import Reply, Request
from gemv_desktop.project import schema
from gemv_desktop.project.exchanges import find_replies, save_exchange
from gemv_desktop.project.file import Project


def test_a_conversation_that_is_sent_many_times_is_stored_once(tmp_path):
    project, prompt = Project.open_or_create(tmp_path / "study.gemv"), np.random.default_rng(0).bytes(5000).hex()
    requests = [Request((("user", prompt),), seed, 10) for seed in range(50)]
    replies, empty = [Reply(f"draft {seed}", True) for seed in range(50)], project.path.stat().st_size
    for request, reply in zip(requests, replies, strict=True):
        save_exchange(project, "llm", request, reply)
    assert project.path.stat().st_size - empty < 4 * len(prompt)
    assert find_replies(project, "llm", requests) == replies
    assert find_replies(project, "another", requests[:1]) == [None]


def test_a_file_of_the_first_format_is_upgraded_with_its_content(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.gemv")) as connection:
        connection.executescript(
            f"{schema.bundled_text(schema.MIGRATIONS[0])} INSERT INTO settings VALUES ('kept', '7');"
            f"PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = 1;"
        )
    project, request = Project.open(tmp_path / "old.gemv"), Request((("user", "Hello"),), 0, 10)
    save_exchange(project, "llm", request, Reply("Hi", True))
    assert Project.open(project.path).setting("kept") == 7
    assert find_replies(project, "llm", [request]) == [Reply("Hi", True)]
