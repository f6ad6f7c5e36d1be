"""The longest stall of the event loop as each page opens and is used, while the local LLM writes stories.

Works on a copy of a finished demo, or of ten_times.py's large one, whose scores and geometry are blown up to the
size of ds003020. Its weights are not, so what the pages compute from those in other threads is left out.
"""

import argparse
import multiprocessing
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np
from event_loop import run_until, settle
from PySide6.QtWidgets import QApplication, QTabWidget

from gemv_desktop.datasets.space import Grid
from gemv_desktop.project.codec import pack
from gemv_desktop.project.file import Project
from gemv_desktop.project.spaces import save_space
from gemv_desktop.project.stories import load_stories
from gemv_desktop.stories.recipe import Recipe
from gemv_desktop.ui.app import open_window
from gemv_desktop.workflow import preferences, writing
from gemv_desktop.workflow.steps import Step


def blow_up(project: Project, voxels: int) -> None:
    import nibabel
    import scipy

    from gemv_desktop.brain import pycortex_db
    from gemv_desktop.demo.head import shipped_subject
    from gemv_desktop.progress import Progress
    from gemv_desktop.workflow.brains import use_surfaces

    if (folder := shipped_subject()) is None:
        raise SystemExit("Skipped: pycortex is not installed.")
    reference = nibabel.load(folder / "transforms/fullhead/reference.nii.gz")
    everything = Grid.from_mask(np.ones(reference.shape), reference.affine)
    transform = pycortex_db.find_transform(folder, everything)
    points = nibabel.affines.apply_affine(np.linalg.inv(transform), everything.indices)
    tree = scipy.spatial.KDTree(pycortex_db.read_cortex(folder).middle[::10])
    mask = everything.to_volume(np.argsort(np.argsort(tree.query(points, distance_upper_bound=20)[0])) < voxels)
    scores = [pack(own) for own in np.random.default_rng(0).normal(0.1, 0.1, (3, voxels)).astype(np.float32)]
    with project.writing() as database:
        database.execute("UPDATE subjects SET voxels = ?", [voxels])
        database.execute("UPDATE fits SET test_r = ?, cv_r = ?, penalties = ?", scores)
        database.execute("UPDATE stabilities SET by_voxel = ?", scores[:1])
        database.execute("DELETE FROM regions")
        database.execute("DELETE FROM settings WHERE key = 'view'")
    save_space(project, "virtual", Grid.from_mask(mask, reference.affine, reference.get_fdata()))
    use_surfaces(project, "virtual", folder, Progress())


def measure(project: Project, is_idle: bool) -> None:
    window = open_window(None)
    session = window.session

    def timed(name, action) -> None:
        print(f"{name}: {settle(session, action) * 1e3:.0f} ms", flush=True)

    timed("The welcome", lambda: None)
    timed("Opening the project", lambda: session.open_file(project.path))
    if not is_idle:
        session.select_subject("virtual")
        recipe = Recipe(seed=1000, targets=[aim.target for aim in load_stories(project)[0].aims])
        write = partial(writing.write_stories, project, "virtual", recipe, 3, preferences.LlmChoice())
        session.start(Step.STORIES, write, str)
        stall = run_until(lambda: not session.jobs.current or session.jobs.current.progress.status().fraction)[1]
        print(f"Loading torch and the models: {stall * 1e3:.0f} ms")
    for step in Step:
        timed(f"{step}, opened", lambda step=step: session.select(step=step))
        timed(f"{step}, after a change", session.changed.emit)
        if step in (Step.MODEL, Step.EXPLAIN):
            viewer = window.page.brain if step is Step.MODEL else window.page.cortex
            assert viewer.canvas.sheet is not None and len(viewer.canvas.sheet.places) == session.subject.voxels
            timed(f"{step}, another voxel", lambda: session.select(voxel=(session.selection.voxel or 0) + 1))
            timed(f"{step}, slices", viewer.slices_button.click)
        if step is Step.EXPLAIN:
            timed(f"{step}, every voxel listed", window.page.list.unexplained.toggle)
            session.select(voxel=None)
            timed(f"{step}, a rejection", window.page.evidence.reject_button.click)
        if step is Step.STORIES:
            timed(f"{step}, an approval", window.page.panel.approve_button.click)
            timed(f"{step}, a keystroke", lambda: window.page.panel.editor.insertPlainText("And "))
        for tabs in window.page.findChildren(QTabWidget):
            for index in sorted(set(range(tabs.count())) - {tabs.currentIndex()}):
                timed(f"{step}, {tabs.tabText(index)}", partial(tabs.setCurrentIndex, index))
    assert is_idle or session.jobs.current, session.problems
    window.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--voxels", type=int, default=100_000)
    parser.add_argument("--idle", action="store_true", help="without the job")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.project.parent) as scratch:
        preferences.preferences_path = lambda: Path(scratch) / "preferences.json"  # the user's own stay as they are
        project = Project.open(Path(shutil.copy(options.project, scratch)))
        # In another process, so that the pages' imports are still to be paid for.
        child = multiprocessing.get_context("spawn").Process(target=blow_up, args=(project, options.voxels))
        child.start()
        child.join()
        if child.exitcode == 0:
            _app = QApplication([])
            measure(project, options.idle)


if __name__ == "__main__":
    main()
