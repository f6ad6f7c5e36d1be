import numpy as np
import pytest

from gemv_desktop.errors import UserError
from gemv_desktop.llm.chat import Reply, Request
from gemv_desktop.project import file, schema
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


def test_an_older_file_is_upgraded_whole_or_not_at_all(tmp_path, monkeypatch):
    project = Project.open_or_create(tmp_path / "old.gemv")
    project.save_setting("kept", 7)
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, "next"))
    for module in (schema, file):
        monkeypatch.setattr(module, "FORMAT_VERSION", len(schema.MIGRATIONS))
    change, before = "INSERT INTO settings VALUES ('added', '1');", project.path.read_bytes()

    monkeypatch.setattr(schema, "bundled_path", lambda _: tmp_path)
    (tmp_path / "next.sql").write_text(f"{change} SELECT * FROM nowhere;")
    with pytest.raises(UserError):
        Project.open(project.path)
    assert project.path.read_bytes() == before

    (tmp_path / "next.sql").write_text(change)
    for _ in range(2):  # a second upgrade would break the key's uniqueness
        assert (Project.open(project.path).setting("kept"), project.setting("added")) == (7, 1)
