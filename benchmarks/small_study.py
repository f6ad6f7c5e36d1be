"""What the stress tests share: a study that is made in seconds, with the fake LLM and no settings of the user's."""

import os
import sys
from itertools import islice
from pathlib import Path

from gemv_desktop.demo.brain import VirtualBrain, demo_selectivities
from gemv_desktop.demo.dataset import demo_transcripts, write_dataset
from gemv_desktop.progress import Progress

TESTS = Path(__file__).parents[1] / "tests"
sys.path += [str(TESTS), str(TESTS / "ui")]  # for the fake LLM and the window's driver

MODELS = ("openai-community/gpt2:1", "HuggingFaceTB/SmolLM2-135M:1")


def isolate(folder: Path) -> None:
    from gemv_desktop import log
    from gemv_desktop.workflow import preferences

    preferences.preferences_path = lambda: folder / "preferences.json"
    log.log_path = lambda: folder / "gemv.log"
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
    os.environ.pop("GEMV_LLM_API_KEY", None)


def make_dataset(folder: Path, stories: int = 4) -> Path:
    transcripts = dict(islice(demo_transcripts().items(), stories))
    brain = VirtualBrain(demo_selectivities(), list(transcripts.values()), seed=1)
    write_dataset(folder / "derivative", brain, transcripts, 1, Progress())
    return folder


def commands(project: Path, dataset: Path, url: str) -> dict[str, list[str]]:
    """The loop, in order."""
    llm = ["--llm", "fake", "--llm-url", url]
    options = {
        "import": [dataset],
        "fit": ["--model", MODELS[0], "--model", MODELS[1]],
        "explain": ["--sample", 3, "--accept", *llm],
        "stories": ["--count", 2, "--seed", 0, "--plain", "--seconds", 10, *llm],
        "approve": ["story1", "story2"],
        "export": [project.parent / "stimuli"],
        "analyze": ["--virtual"],
        "report": [project.parent / "report.html"],
    }
    return {name: [name, str(project), *map(str, own)] for name, own in options.items()}
