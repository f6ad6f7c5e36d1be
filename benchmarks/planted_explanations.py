"""Hides 60 word-list concepts in responses to the real stories, and counts the explanations that name them.

Planted: the concept's response is added to UTS03's components run backwards, which keeps their statistics and removes
their relation to the words. Two more regions share one concept and have one each of their own, to test selectivity.
Mixed: nothing is added. Each column is the mix of the real components that best follows a concept, as in UTS03c, so it
also carries whatever else those parts of the brain respond to.
"""

import shutil
from pathlib import Path

import numpy as np
from common import DATASET, LOCAL_LLM, parser, real_runs
from timing import timed

from gemv_desktop.arrays import zscore
from gemv_desktop.datasets import ds003020
from gemv_desktop.datasets.responses import write_responses
from gemv_desktop.demo.brain import demo_selectivities, parse_selectivities, word_list_responses
from gemv_desktop.encoding.spec import PRESETS
from gemv_desktop.progress import Progress
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.subjects import save_regions
from gemv_desktop.project.targets import load_explanations, load_targets
from gemv_desktop.workflow import explaining, fitting, importing
from gemv_desktop.workflow.choosing import TargetChoice

CONCEPTS = demo_selectivities() + parse_selectivities((Path(__file__).parent / "concepts.json").read_text())
SIGNAL = 1.1  # deviations of the noise, which gives a test r near 0.3
REGIONS = {"A": {"food": 0.8, "music": 0.5}, "B": {"food": 0.8, "vehicles": 0.5}}
REGION_VOXELS = 5


def planted(signals, components, seed):
    """For each run, (rows, concepts and then the regions' voxels)."""
    mixes = [[mix.get(own.name, 0) for own in CONCEPTS] for mix in REGIONS.values() for _ in range(REGION_VOXELS)]
    gains = SIGNAL * np.vstack([np.eye(len(CONCEPTS)), mixes]) / np.concatenate(signals).std(axis=0)
    columns = np.sort(np.random.default_rng(seed).permutation(components[0].shape[1])[: len(gains)])
    return [own[::-1, columns] + signal @ gains.T for own, signal in zip(components, signals, strict=True)]


def mixed(signals, components, _seed):
    centred = np.concatenate([own - own.mean(axis=0) for own in signals])
    mixes = np.linalg.lstsq(np.concatenate(components), centred)[0]
    return [own @ mixes for own in components]


KINDS = {"planted": planted, "mixed": mixed}


def write_subject(root: Path, subject: str, kind: str, seed: int) -> None:
    source, runs = ds003020.find_root(DATASET), real_runs()
    shutil.copytree(
        source / ds003020.TRANSCRIPTS, root / ds003020.TRANSCRIPTS, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    signals = [word_list_responses(CONCEPTS, words, run.clock.row_times) for run, words, _ in runs]
    for (run, _, _), responses in zip(runs, KINDS[kind](signals, [own for _, _, own in runs], seed), strict=True):
        write_responses(root / ds003020.RESPONSES / subject / f"{run.story}.hf5", zscore(responses))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("project", type=Path, help="give the project of real_loop.py to reuse its features")
    arguments.add_argument("kind", choices=KINDS)
    arguments.add_argument("--plain", action="store_true")
    arguments.add_argument("--seed", type=int, default=0)
    options, progress = arguments.parse_args(), Progress()
    method = explaining.Method(options.plain, seed=options.seed)
    subject = f"{options.kind}{'plain' * options.plain}{options.seed}"
    write_subject(options.project.with_name(subject), subject, options.kind, options.seed)
    project = importing.import_dataset(options.project, options.project.with_name(subject), progress)
    fitting.fit_models(project, [PRESETS[0].steering.spec], progress, [subject])
    with timed(subject):
        explaining.explain_targets(project, subject, TargetChoice(range(len(CONCEPTS))), LOCAL_LLM, progress, method)
    targets = load_targets(project, subject)
    found = {targets[own.target].name: own.text for own in load_explanations(project, subject)}
    texts = {own: found.get(f"voxel {voxel}", "") for voxel, own in enumerate(CONCEPTS)}
    wrong = [f"{own.name}: {text}" for own, text in texts.items() if not own.is_named_by(text)]
    test_r = load_fits(project, subject)[0].scores.test_r[: len(CONCEPTS)].mean()
    print(f"  test r {test_r:.2f}; {len(CONCEPTS) - len(wrong)} of {len(CONCEPTS)} right. Wrong: {'; '.join(wrong)}")
    if options.kind == "planted" and not options.plain:
        voxels = len(CONCEPTS) + np.arange(len(REGIONS) * REGION_VOXELS).reshape(len(REGIONS), -1)
        save_regions(project, subject, dict(zip(REGIONS, voxels, strict=True)))
        choice = TargetChoice(regions=list(REGIONS), selective=[("A", ["B"]), ("B", ["A"])])
        explaining.explain_targets(project, subject, choice, LOCAL_LLM, progress, method)
        targets = load_targets(project, subject)
        for own in load_explanations(project, subject)[len(CONCEPTS) :]:
            print(f"  {targets[own.target].name}: {own.text}" + (f" (avoid {own.avoid})" if own.avoid else ""))


if __name__ == "__main__":
    main()
