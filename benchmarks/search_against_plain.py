"""Stories for the 12 columns of UTS03c by each strategy, judged by a model that neither steers nor checks.

The steering model is fitted on half of the training stories, and the judge, another language model, on the other half.
"""

import time
from pathlib import Path

import numpy as np
from common import DATASET, LOCAL_LLM, parser

from gemv_desktop.datasets import ds003020
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.encoding.spec import PRESETS, ModelSpec
from gemv_desktop.progress import Progress
from gemv_desktop.project.fits import load_fits
from gemv_desktop.project.targets import load_targets
from gemv_desktop.scan.timing import time_story
from gemv_desktop.stories.checks import own_drive, predict_drive
from gemv_desktop.stories.flags import runs_of
from gemv_desktop.stories.recipe import Mode, Recipe
from gemv_desktop.stories.search import Strategy
from gemv_desktop.workflow import explaining, fitting, importing, models, scoring, writing
from gemv_desktop.workflow.choosing import TargetChoice
from gemv_desktop.workflow.fitted import FittedSubject

JUDGE = ModelSpec("HuggingFaceTB/SmolLM2-135M", 20)
WAYS = {
    "plain": (Mode.PLAIN, None),
    "search": (Mode.SEARCH, None),
    "explanation": (Mode.EXPLANATION, None),
    "quick": (Mode.SEARCH, Strategy(4)),
    "best-of-8": (Mode.SEARCH, Strategy(8, favour=False)),
    "revision": (Mode.SEARCH, Strategy(4, revisions=1, favour=False)),
    "sentences-of-8": (Mode.SEARCH, Strategy(8, by_sentence=True, favour=False)),
}


def split_subject(root: Path) -> None:
    """Two subjects made of links: "steer" and "judge" share only the test stories."""
    source = ds003020.find_root(DATASET)
    files = sorted((source / ds003020.RESPONSES / "UTS03c").iterdir())
    tests = [path for path in files if path.stem in ds003020.TEST_STORIES]
    training = [path for path in files if path not in tests]
    links = {root / name: source / name for name in (ds003020.TRANSCRIPTS, ds003020.VOLUME_COUNTS)}
    for subject, half in (("steer", training[::2]), ("judge", training[1::2])):
        links |= {root / ds003020.RESPONSES / subject / path.name: path for path in half + tests}
    for link, path in links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to(path)


def judged_drive(project, story, progress):
    """(voxels,): each target's drive on the judge."""
    judge, targets = FittedSubject(project, "judge", progress), load_targets(project, "steer")
    voxels = [int(targets[aim.target].voxels[0]) for aim in story.aims]
    weights, timed = judge.trainings[0].weights(np.arange(judge.subject.voxels))[voxels], time_story(story.texts)
    states = models.model_of(judge.fits[0], progress).word_states(timed.transcript.words, progress)
    aimed = story.owned.any(axis=0)
    drive = predict_drive(timed, aimed.tolist(), states, weights, judge.fits[0].scaling, judge.subject.tr).drive
    return own_drive(drive, story.owned)[aimed][np.argsort(voxels)]


def qualities(story, scores):
    """Match, bits a token, the share of 3-grams said before, and words a second, over the paragraphs with targets."""
    aimed, trigrams = story.owned.any(axis=0), runs_of(spoken_words(" ".join(story.texts)), 3)
    words = time_story([text for text, has in zip(story.texts, aimed, strict=True) if has]).transcript
    flagged = sum(map(bool, scoring.paragraph_flags(story, scores)))
    repeated = 1 - len(set(trigrams)) / len(trigrams)
    return (
        scores.match[story.owned].mean(),
        scores.bits[aimed].mean(),
        repeated,
        len(words.words) / words.seconds,
        words.seconds / aimed.sum(),
        flagged,
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("project", type=Path, help="give the project of real_loop.py to reuse its features")
    arguments.add_argument("ways", nargs="+", choices=WAYS)
    arguments.add_argument("--stories", type=int, default=3, help="each has a seed of its own")
    arguments.add_argument("--seed", type=int, default=0)
    options, progress = arguments.parse_args(), Progress()
    root = options.project.with_name("halves")
    split_subject(root)
    project = importing.import_dataset(options.project, root, progress)
    fitting.fit_models(project, [PRESETS[0].steering.spec], progress, ["steer"])
    fitting.fit_models(project, [JUDGE], progress, ["judge"])
    voxels = range(len(load_fits(project, "steer")[0].scores.cv_r))
    explaining.explain_targets(project, "steer", TargetChoice(voxels), LOCAL_LLM, progress, accept=True)
    for way in options.ways:
        (mode, strategy), start = WAYS[way], time.perf_counter()
        recipe = Recipe(mode=mode, seed=options.seed)
        stories, usage = writing.write_stories(
            project, "steer", recipe, options.stories, LOCAL_LLM, progress, strategy=strategy
        )
        seconds = (time.perf_counter() - start) / len(stories)
        drives = np.array([judged_drive(project, story, progress) for story in stories])
        match, bits, repeated, rate, length, flagged = np.mean(
            [qualities(story, scoring.score_story(project, story, progress)) for story in stories], axis=0
        )
        print(
            f"{way}: drive {drives.mean():.2f} σ (stories {drives.mean(axis=1).round(2)}, weakest target "
            f"{drives.mean(axis=0).min():.2f}, weakest paragraph {drives.min():.2f}); "
            f"match {match:.2f}; {bits:.2f} bits; "
            f"{repeated:.1%} repeated; {rate:.2f} words/s; {length:.0f} s a paragraph; {flagged:.1f} flagged, "
            f"{seconds:.0f} s and {usage.reply_tokens / len(stories):,.0f} tokens written a story",
            flush=True,
        )


if __name__ == "__main__":
    main()
