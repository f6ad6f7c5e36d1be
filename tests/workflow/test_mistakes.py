"""Each gives one message with the cause and the fix, and leaves the project as it was."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from command_line import attempt, gemv, refusal, table, using

from gemv_desktop.progress import Progress
from gemv_desktop.project.stories import load_stories
from gemv_desktop.workflow import editing, importing


@pytest.fixture
def root(dataset, tmp_path):
    return shutil.copytree(dataset / "derivative", tmp_path / "data")


def remove_transcript(root, scan):
    (root / "TextGrids" / f"{scan.stem}.TextGrid").unlink()
    return f"{scan.stem}.TextGrid", "Add"


def leave_dangling_link(root, scan):
    scan.unlink()
    try:
        scan.symlink_to(root / "annex" / "absent")
    except OSError:
        pytest.skip("links are not allowed here")
    return scan.name, "datalad get"


def miscount_rows(root, scan):
    counts = json.loads((root / "respdict.json").read_text())
    (root / "respdict.json").write_text(json.dumps(counts | {scan.stem: counts[scan.stem] + 5}))
    return scan.name, "correct respdict.json"


@pytest.mark.parametrize("damage", [remove_transcript, leave_dangling_link, miscount_rows])
def test_a_faulty_run(damage, fitted, root, tmp_path):
    scan = min((root / "preprocessed_data/virtual").iterdir())
    name, fix = damage(root, scan)
    for path in (tmp_path / "new.gemv", fitted.path):
        message = refusal("import", path, root)
        assert name in message and fix in message and "--skip-unusable" in message
    gemv("import", fitted.path, root, "--skip-unusable")
    assert scan.stem not in {row["story"] for row in table(fitted, "runs")}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("import .", "derivative/preprocessed_data"),
        ("import absent", "absent. Check the name"),
        ("fit --model ./absent/model", "absent/model"),
        ("fit --model openai-community/gpt2:99", "from 1 to 12"),
        ("fit --model openai-community/gpt2:2 --model openai-community/gpt2:2", "cannot check itself"),
        ("fit --subject S9", "Choose from: virtual"),
        ("explain --voxel 99999 LLM", "count from 0"),
        ("explain --roi FFA LLM", "gemv regions"),
        ("explain --propose -1 LLM", "--propose"),
        ("explain --clusters 0 LLM", "--clusters"),
        ("explain --checkerboard LLM", "pycortex-db"),
        ("explain --pattern absent.npy LLM", "absent.npy"),
        ("explain --llm a --llm-url localhost", "not a server address"),
        ("stories --count 0 LLM", "--count"),
        ("stories --seconds 2 LLM", "from 10 to 90"),
        ("stories --design roi LLM", "two regions"),
        ("stories --design pattern LLM", "no pattern target"),
        ("add-story absent.txt", "absent.txt"),
        ("approve story1 story9", "Choose from: story1, story2"),
        ("export out", "gemv approve"),
        ("analyze", "--virtual"),
        ("analyze scan.hf5", "story1="),
        ("analyze story1=scan.hf5", "Export"),
        ("analyze story1=scan.hf5 --virtual", "never mixed"),
        ("report study.gemv", "left alone"),
        ("table voxel", "voxels"),
    ],
)
def test_a_wrong_argument(arguments, expected, written, llm, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command, *rest = arguments.replace("LLM", " ".join(using(llm))).split()
    assert expected in refusal(command, written.path, *rest)
    assert not server.requests


@pytest.mark.parametrize("arguments", [["explain", "--sample", 8], ["stories", "--plain"]])
def test_an_unreachable_server(arguments, written, llm, server):
    server.close()
    assert llm.url in refusal(arguments[0], written.path, *arguments[1:], *using(llm))


def test_a_moved_dataset_is_noticed_before_anything_is_paid_for_or_frozen(written, root, llm, server):
    importing.import_dataset(written.path, root, Progress())
    gemv("approve", written.path, "story1")
    moved = root.rename(root.with_name("moved"))
    assert f"no longer at {root}" in refusal("explain", written.path, "--sample", 8, *using(llm))
    assert f"no longer at {root}" in refusal("analyze", written.path, "--virtual")
    assert not server.requests
    gemv("import", written.path, moved)
    assert {row["out_of_date"] for row in table(written, "explanations")} == {"False"}


def test_an_empty_paragraph_holds_back_only_its_own_story(written):
    editing.edit_text(written, load_stories(written)[0], 2, "")
    status, _, err = attempt("approve", written.path, "story1", "story2")
    assert status == 1 and "story1 is saved, but not approved" in err and "empty" in err
    statuses = {(row["story"], row["status"]) for row in table(written, "paragraphs")}
    assert statuses == {("story1", "draft"), ("story2", "approved")}


@pytest.mark.parametrize(("pragma", "expected"), [("user_version", "newer"), ("application_id", "not a GEM-V project")])
def test_a_newer_or_foreign_file_is_refused_untouched(pragma, expected, fitted, dataset):
    with closing(sqlite3.connect(fitted.path)) as connection:
        connection.execute(f"PRAGMA {pragma} = 99")
    before = fitted.path.read_bytes()
    message = refusal("import", fitted.path, dataset)
    assert expected in message and fitted.path.name in message
    assert fitted.path.read_bytes() == before


@pytest.mark.parametrize("kept", [slice(5000), slice(100, None)])
def test_a_damaged_file_is_refused_untouched(kept, fitted, dataset):
    fitted.path.write_bytes(damaged := fitted.path.read_bytes()[kept])
    status, _, err = attempt("import", fitted.path, dataset)
    assert status == 1 and "damaged" in err and fitted.path.name in err
    assert fitted.path.read_bytes() == damaged
