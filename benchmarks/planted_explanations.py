"""Hides word-list concepts in responses to the real stories, and counts the explanations that name them.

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
from gemv_desktop.explain.names import names_in
from gemv_desktop.progress import Progress
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.subjects import save_regions
from gemv_desktop.project.targets import load_explanations, load_targets
from gemv_desktop.workflow import explaining, fitting, importing
from gemv_desktop.workflow.choosing import TargetChoice

HERE = Path(__file__).parent
USUAL = demo_selectivities() + parse_selectivities((HERE / "concepts.json").read_text())
HELD_OUT = parse_selectivities((HERE / "held_out_concepts.json").read_text())  # choose nothing by these
SIGNAL = 1.1  # deviations of the noise, which gives a test r near 0.3
REGIONS = {"A": {"food": 0.8, "music": 0.5}, "B": {"food": 0.8, "vehicles": 0.5}}
REGION_VOXELS = 5


def planted(concepts, signals, components, seed):
    """For each run, (rows, concepts and then the regions' voxels)."""
    mixes = [[mix.get(own.name, 0) for own in concepts] for mix in REGIONS.values() for _ in range(REGION_VOXELS)]
    gains = SIGNAL * np.vstack([np.eye(len(concepts)), mixes]) / np.concatenate(signals).std(axis=0)
    columns = np.sort(np.random.default_rng(seed).permutation(components[0].shape[1])[: len(gains)])
    return [own[::-1, columns] + signal @ gains.T for own, signal in zip(components, signals, strict=True)]


def mixed(_concepts, signals, components, _seed):
    centred = np.concatenate([own - own.mean(axis=0) for own in signals])
    mixes = np.linalg.lstsq(np.concatenate(components), centred)[0]
    return [own @ mixes for own in components]


KINDS = {"planted": planted, "mixed": mixed}


def write_subject(root: Path, subject: str, concepts, kind: str, seed: int) -> None:
    source, runs = ds003020.find_root(DATASET), real_runs()
    shutil.copytree(
        source / ds003020.TRANSCRIPTS, root / ds003020.TRANSCRIPTS, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    signals = [word_list_responses(concepts, words, run.clock.row_times) for run, words, _ in runs]
    hidden = KINDS[kind](concepts, signals, [own for _, _, own in runs], seed)
    for (run, _, _), responses in zip(runs, hidden, strict=True):
        write_responses(root / ds003020.RESPONSES / subject / f"{run.story}.hf5", zscore(responses))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("project", type=Path, help="give the project of real_loop.py to reuse its features")
    arguments.add_argument("kind", choices=KINDS)
    arguments.add_argument("--plain", action="store_true")
    arguments.add_argument("--held-out", action="store_true", help="concepts that the method was not chosen on")
    arguments.add_argument("--seed", type=int, default=0)
    options, progress = arguments.parse_args(), Progress()
    method = explaining.Method(options.plain, seed=options.seed)
    concepts = HELD_OUT if options.held_out else USUAL
    subject = f"{options.kind}{'plain' * options.plain}{'heldout' * options.held_out}{options.seed}"
    write_subject(options.project.with_name(subject), subject, concepts, options.kind, options.seed)
    project = importing.import_dataset(options.project, options.project.with_name(subject), progress)
    fitting.fit_models(project, [PRESETS[0].steering.spec], progress, [subject])
    with timed(subject):
        explaining.explain_targets(project, subject, TargetChoice(range(len(concepts))), LOCAL_LLM, progress, method)
    targets = load_targets(project, subject)
    found = {targets[own.target].name: own.text for own in load_explanations(project, subject)}
    texts = {own: found.get(f"voxel {voxel}", "") for voxel, own in enumerate(concepts)}
    right = [own.is_named_by(text) for own, text in texts.items()]
    first = [own.is_named_by(names_in(text)[0]) for own, text in texts.items()]
    test_r = load_fits(project, subject)[0].scores.test_r[: len(concepts)].mean()
    print(f"  test r {test_r:.2f}; {sum(right)} of {len(concepts)} right, {sum(first)} by the first name alone")
    for (own, text), is_right in zip(texts.items(), right, strict=True):
        print(f"  {' ' if is_right else '✗'} {own.name}: {text}")
    if options.kind == "planted" and not (options.plain or options.held_out):
        voxels = len(concepts) + np.arange(len(REGIONS) * REGION_VOXELS).reshape(len(REGIONS), -1)
        save_regions(project, subject, dict(zip(REGIONS, voxels, strict=True)))
        choice = TargetChoice(regions=list(REGIONS), selective=[("A", ["B"]), ("B", ["A"])])
        explaining.explain_targets(project, subject, choice, LOCAL_LLM, progress, method)
        targets = load_targets(project, subject)
        for own in load_explanations(project, subject)[len(concepts) :]:
            print(f"  {targets[own.target].name}: {own.text}" + (f" (avoid {own.avoid})" if own.avoid else ""))


if __name__ == "__main__":
    main()
