import csv
import io
import subprocess
import sys
from dataclasses import replace

from command_line import attempt, gemv, table, using

from gemv_desktop.encoding.spec import PRESETS
from gemv_desktop.project.file import Project
from gemv_desktop.project.targets import USER, load_explanations, save_explanation
from gemv_desktop.workflow import demo

CONTRACT = {
    "voxels": "subject model voxel test_r stability",
    "explanations": "subject target voxel explanation score status",
    "paragraphs": "story position target text drive status",
    "driving": "subject target explanation driving p q",
}


def test_from_a_dataset_to_a_report(fitted, dataset, small_models, brain, llm, tmp_path):
    path = fitted.path
    assert f"{len(brain.truth)} voxels" in gemv("import", path, dataset)
    assert gemv("fit", path, "--model", small_models[0], "--model", small_models[1]).count("mean test r") == 2
    gemv("explain", path, "--sample", 4, "--accept", *using(llm))
    gemv("stories", path, "--count", 2, "--plain", "--approve", "--seconds", 15, *using(llm))
    gemv("export", path, tmp_path / "out")
    assert gemv("analyze", path, "--virtual").startswith("SIMULATED")
    gemv("report", path, tmp_path / "report.html")

    tables = {name: table(fitted, name) for name in CONTRACT}
    for name, columns in CONTRACT.items():
        assert set(columns.split()) <= set(tables[name][0])
    assert len(tables["voxels"]) == 2 * len(brain.truth)
    for row in tables["explanations"]:
        assert brain.selectivities[brain.truth[int(row["voxel"])]].is_named_by(row["explanation"])
    story = [row for row in tables["paragraphs"] if row["story"] == "story1"]
    assert [bool(row["target"]) for row in story] == [False, True, True, True, True, False]
    assert all(float(row["drive"]) > 0 for row in story[1:-1])
    assert (tmp_path / "out/story1.txt").read_text().strip().split("\n\n") == [row["text"] for row in story]
    words = list(csv.reader(io.StringIO(gemv("words", tmp_path / "out/story1.TextGrid"))))
    assert words == [row[:3] for row in csv.reader((tmp_path / "out/story1.csv").read_text().splitlines())]
    assert len(tables["driving"]) == 4 and float(tables["driving"][0]["subject_p"]) < 0.05
    for name in ("driving", "rehearsal", "subjects"):
        assert {row["source"] for row in table(fitted, name)} == {"simulated"}
    assert "<b>Simulated.</b>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_demo_finds_and_drives_hidden_selectivities(fitted, small_models, llm, server, tmp_path, monkeypatch):
    steering, checking = (replace(PRESETS[0].steering, spec=spec) for spec in small_models)
    monkeypatch.setattr(demo, "PRESETS", [replace(PRESETS[0], steering=steering, checking=checking)])
    monkeypatch.setattr(demo, "TARGETS", 4)
    project = Project(tmp_path / "demo.gemv")
    fitted.cache.folder.rename(project.cache.folder)  # the same stories have been read already

    out = gemv("demo", project.path, "--headless", *using(llm))

    # A voxel that follows only the rate of speech is well predicted too, and may take one of the four places.
    assert ("Found 3 of" in out or "Found 4 of" in out) and "SIMULATED" in out
    assert float(table(project, "subjects")[0]["p"]) < 0.05
    asked = len(server.requests)
    assert gemv("demo", project.path, "--headless", *using(llm)) == out
    assert len(server.requests) == asked
    assert "holds a real study" in attempt("demo", fitted.path, "--headless")[2]
    for own in load_explanations(project, "virtual"):
        save_explanation(project, replace(own, text=f"{own.text} and music or food", author=USER))
    assert not any(row.found for row in demo.discoveries(project))


def test_tables_load_neither_torch_nor_qt(written):
    script = (
        "import sys; from gemv_desktop import cli; from gemv_desktop.workflow.tables import TABLES\n"
        "assert not any(cli.run(['table', sys.argv[1], name]) for name in TABLES)\n"
        "sys.exit(', '.join({'torch', 'transformers', 'PySide6'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-X", "utf8", "-c", script, written.path], capture_output=True)
    assert done.returncode == 0, done.stderr
