"""Studies at each stage, built once on the demo's virtual brain with the first layers of real models."""

import os
import shutil
from pathlib import Path

import pytest
from fake_llm import FakeLlm
from hypothesis import settings

from gemv_desktop import log
from gemv_desktop.demo.brain import VirtualBrain, demo_selectivities
from gemv_desktop.demo.dataset import SUBJECT, demo_transcripts, write_dataset
from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.stories.recipe import Mode, Recipe
from gemv_desktop.workflow import explaining, fitting, importing, preferences, writing
from gemv_desktop.workflow.choosing import TargetChoice
from gemv_desktop.workflow.preferences import LlmChoice

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_preferences(tmp_path, monkeypatch):
    """No test sees the developer's settings or keys."""
    monkeypatch.setattr(preferences, "preferences_path", lambda: tmp_path / "preferences.json")
    monkeypatch.setattr(log, "log_path", lambda: tmp_path / "gemv.log")
    for variable in ("GEMV_LLM_API_KEY", "OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("GEMV_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}; set GEMV_TEST_DATA")
    return folder


@pytest.fixture
def server():
    fake = FakeLlm()
    yield fake
    fake.close()


@pytest.fixture
def llm(server):
    return LlmChoice("fake", server.url)


@pytest.fixture(scope="session")
def small_models():
    return [ModelSpec("openai-community/gpt2", 2), ModelSpec("HuggingFaceTB/SmolLM2-135M", 2)]


@pytest.fixture(scope="session")
def brain():
    """`brain.truth` gives each voxel's place in `brain.selectivities`, or −1."""
    return VirtualBrain(demo_selectivities(), list(demo_transcripts().values()), seed=1)


@pytest.fixture(scope="session")
def dataset(tmp_path_factory, brain):
    """Shared, so a test that breaks it copies it first."""
    folder = tmp_path_factory.mktemp("dataset")
    write_dataset(folder / "derivative", brain, demo_transcripts(), 1, Progress())
    return folder


@pytest.fixture(scope="session")
def _fitted(tmp_path_factory, dataset, small_models):
    project = importing.import_dataset(tmp_path_factory.mktemp("fitted") / "study.gemv", dataset, Progress())
    kept = os.environ.get("GEMV_TEST_CACHE")  # a folder that saves most of a minute on each run after the first
    if kept and Path(kept).is_dir():
        shutil.copytree(kept, project.cache.folder, dirs_exist_ok=True)
    fitting.fit_models(project, small_models, Progress())
    if kept and not Path(kept).is_dir():
        shutil.copytree(project.cache.folder, kept)
    return project


@pytest.fixture(scope="session")
def _written(tmp_path_factory, _fitted):
    project, fake = copy_project(_fitted, tmp_path_factory.mktemp("written")), FakeLlm()
    try:
        llm = LlmChoice("fake", fake.url)
        explaining.explain_targets(project, SUBJECT, TargetChoice(sample=6), llm, Progress(), accept=True)
        writing.write_stories(project, SUBJECT, Recipe(mode=Mode.PLAIN), 2, llm, Progress())
    finally:
        fake.close()
    return project


@pytest.fixture
def fitted(tmp_path, _fitted):
    """The subject "virtual" with two models."""
    return copy_project(_fitted, tmp_path)


@pytest.fixture
def written(tmp_path, _written):
    """The same with six accepted explanations and two scored, unapproved stories."""
    return copy_project(_written, tmp_path)


def copy_project(project, folder):
    copy = Project(Path(shutil.copy(project.path, folder)))
    shutil.copytree(project.cache.folder, copy.cache.folder, copy_function=os.link)  # cache files are never rewritten
    return copy
