"""A study in raw NIfTI with known effects and no language model: imported, frozen, and ready to be scanned."""

from dataclasses import replace

import nibabel
import numpy as np
import scipy

from gemv_desktop.datasets.clock import planned_clock, scanner_clock
from gemv_desktop.datasets.textgrid import format_textgrid
from gemv_desktop.datasets.words import Transcript
from gemv_desktop.explain.targets import Kind, mean_target, pattern_target, selective_target, voxel_target
from gemv_desktop.progress import Progress
from gemv_desktop.project import plans
from gemv_desktop.project.frozen import KeyNgram, Predictions, load_frozen, preview_frozen, save_frozen
from gemv_desktop.project.spaces import load_space
from gemv_desktop.project.stories import create_story, load_story
from gemv_desktop.project.targets import add_targets
from gemv_desktop.results.estimators import block_response, haemodynamic_response
from gemv_desktop.stories.recipe import Aim, Mode, Recipe
from gemv_desktop.workflow.checking import check_subjects
from gemv_desktop.workflow.importing import import_dataset

SUBJECT, TR, AFFINE = "S1", 2.0, np.diag([2.5, 2.5, 2.5, 1])
TOPICS = ("food", "places", "numbers", "music", "weather", "family", "sport", "tools", "dogs", "money", "ships", "law")
KEY_WORD = "key"


class PlantedStudy:
    """`effects` gives each aim the voxels that respond to its paragraphs, and by how many deviations of the noise."""

    def __init__(self, folder, side=16, words=60):
        self.folder, self.words, self.random = folder, words, np.random.default_rng(0)
        self.shape, self.effects, self.key_effect = (side,) * 3, {}, 0.0
        self.head = self.new_head()
        self._hearing = np.zeros(self.shape, dtype=np.float32)  # the voxels that follow word rate
        self._hearing[side // 2 - 1 : side // 2 + 2, side // 2 - 1 : side // 2 + 2, -side // 4] = 1.5
        self.write_training(folder / "training" / SUBJECT)
        self.project = import_dataset(folder / "study.gemv", folder / "training", Progress())
        check_subjects(self.project, [SUBJECT], Progress())
        self.grid = load_space(self.project, SUBJECT)

    def write_training(self, training):
        training.mkdir(parents=True)
        for name in ("alpha", "beta", "gamma", "delta", "epsilon"):
            edges = np.cumsum(
                self.random.uniform(0.15, 0.6, 9 * self.words) + 3 * (self.random.random(9 * self.words) < 0.03)
            )
            heard = Transcript(("word",) * len(edges), edges, edges + 0.14)
            (training / f"{name}.TextGrid").write_text(format_textgrid(heard))
            self._save(training / f"{name}.nii", self._volumes(heard, planned_clock(TR, heard.seconds), self.head))

    def new_head(self):
        ball = (((np.indices(self.shape).T + 0.5) / self.shape[0] - 0.5) ** 2).sum(axis=-1).T < 0.47**2
        texture = scipy.ndimage.gaussian_filter(self.random.normal(size=self.shape), 1)
        return (ball * (1000 + 80 * texture / texture.std())).astype(np.float32)

    def aim(self, target, topic, effect, voxels=None, sense=0):
        (number,) = add_targets(self.project, SUBJECT, [target])
        own = Aim(number, sense, topic)
        self.effects[own] = (target.voxels if voxels is None else voxels, effect)
        return own

    def voxel_aims(self, effects):
        voxels = np.linspace(0.2, 0.6, len(effects)) * self.grid.columns
        return [
            self.aim(voxel_target(int(voxel)), f"{TOPICS[n % 12]}{n // 12 or ''}", effect)
            for n, (voxel, effect) in enumerate(zip(voxels, effects, strict=True))
        ]

    def region(self, name, first, count=30):
        return mean_target(Kind.ROI, name, np.arange(first, first + count))

    def selective_aim(self, topic, region, rivals, responding, effect=1.0):
        voxels = np.concatenate([own.voxels for own in responding])
        return self.aim(selective_target(region, rivals), topic, effect, voxels)

    def pattern_aims(self, first, effect, count=40):
        values = np.zeros(self.grid.columns)
        values[first : first + count] = signs = np.resize([1, -1], count)
        up = self.aim(pattern_target(f"board {first}", values), "", effect * signs)
        self.effects[replace(up, sign=-1)] = (self.effects[up][0], -effect * signs)
        return [up, replace(up, sign=-1)]

    def freeze(self, units, count, predicted=1.5, text=None, plan=True):
        """Stories with the units in random orders, and a plan for them. A unit is an aim, or paragraphs of aims."""
        units = [((own,),) if isinstance(own, Aim) else own for own in units]
        frozen = [self._freeze_one(units, predicted, text) for _ in range(count)]
        if plan:
            plans.freeze_plan(self.project, SUBJECT, plans.Rules(), frozen)
        return [story.name for story in frozen]

    def scan(self, name, *, late=0.0, dummies=0, jerk=0.05, head=None, log=True, volumes=None, file=None, **facts):
        """Writes the run, its motion and its log, with the words `late` seconds late. Returns STORY=SCAN."""
        story = next(own for own in load_frozen(self.project) if own.name == name)
        planned = story.timed.transcript
        heard = Transcript(planned.words, planned.onsets + late, planned.offsets + late)
        clock = scanner_clock(TR, volumes or planned_clock(TR, heard.seconds).rows)
        values = self._volumes(heard, clock, self.head if head is None else head, story)
        unsettled = values[..., :1] * (1 + 0.3 / np.arange(1, dummies + 1, dtype=np.float32))
        path = self.folder / "follow-up" / f"{file or name}.nii"
        path.parent.mkdir(exist_ok=True)
        self._save(path, np.concatenate([unsettled, values], axis=-1))
        motion = np.zeros((clock.rows + dummies, 6))
        motion[::2, 3] = jerk
        np.savetxt(path.with_suffix(".par"), motion)
        if log:
            self._log(path.with_name(f"{path.stem}_log.tsv"), story, heard, clock, **facts)
        return f"{name}={path}"

    def _log(self, path, story, heard, clock, subject=SUBJECT, aborted=None):
        events = [(TR * n, "trigger", n) for n in range(clock.rows)]
        events += [(10 + onset, "word", n) for n, onset in enumerate(heard.onsets)]
        end = (aborted, "aborted", "") if aborted else (clock.seconds, "complete", "")
        facts = [("time", "event", "value"), ("", "story", story.name), ("", "hash", story.content_hash)]
        rows = [*facts, ("", "subject", subject), *sorted(own for own in events if own[0] < end[0]), end]
        path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))

    def _freeze_one(self, units, predicted, text):
        order = [((),), *(units[n] for n in self.random.permutation(len(units))), ((),)]
        texts = [self._paragraph(text) for unit in order for _ in unit]
        story = load_story(
            self.project, create_story(self.project, SUBJECT, Recipe(), order, texts, "test", Mode.PLAIN)
        )
        draft, paragraphs = preview_frozen(story, story.name), []
        words, owners = np.array(draft.timed.transcript.words), draft.timed.paragraph_of_word
        for position, own in enumerate(draft.paragraphs):
            places = np.flatnonzero((words == KEY_WORD) & (owners == position)).tolist() if own.aims else []
            paragraphs.append(replace(own, key_ngrams=tuple(KeyNgram(KEY_WORD, 0, word) for word in places)))
        clock, blocks = (
            planned_clock(TR, draft.timed.transcript.seconds).trimmed(),
            draft.timed.blocks([True] * len(texts)),
        )
        signed = np.array(
            [
                [sum(a.sign * aim.sign for a in p.aims if a.target == aim.target) for p in paragraphs]
                for aim in story.aims
            ]
        )
        courses = block_response(blocks.starts, blocks.ends, clock.row_times) @ signed.T
        drive = story.owned * predicted * self.random.uniform(0.9, 1.1, (len(story.aims), 1))
        match = 0.5 * story.owned + 0.1 * self.random.random(story.owned.shape)
        predictions = Predictions(drive[None], match, courses, clock.row_times, self.random.uniform(5, 6, len(texts)))
        return save_frozen(self.project, story, replace(draft, paragraphs=tuple(paragraphs), predictions=predictions))

    def _paragraph(self, text):
        """Runs of short and long words, so that each story has a word rate of its own."""
        words = np.repeat(
            self.random.choice(["a", "at", "the", "little", "extraordinary"], self.words // 4), 4
        ).tolist()
        words.insert(self.random.integers(len(words)), KEY_WORD)
        return " ".join([*words, text or ""]).strip()

    def _volumes(self, heard, clock, head, story=None):
        times = clock.row_times
        signal = self.random.standard_normal((*self.shape, clock.rows), dtype=np.float32)
        after = haemodynamic_response(times[:, None] - heard.times)
        signal += self._hearing[..., None] * after.sum(axis=1).astype(np.float32)
        for position, paragraph in enumerate(story.paragraphs if story else ()):
            words = story.timed.paragraph_of_word == position
            block = block_response(heard.onsets[words][:1], heard.offsets[words][-1:], times)[:, 0]
            keys = after[:, [key.word for key in paragraph.key_ngrams]].sum(axis=1)
            for voxels, effect in (self.effects[aim] for aim in paragraph.aims):
                sizes = np.broadcast_to(effect, voxels.shape)
                signal[tuple(self.grid.indices[voxels].T)] += np.outer(sizes, block) + self.key_effect * keys
        drift = (times / 60 + (times / 150) ** 2).astype(np.float32)
        return head[..., None] + 10 * (head > 0)[..., None] * (signal + drift)

    def _save(self, path, values):
        image = nibabel.Nifti1Image(values.astype(np.float32), AFFINE)
        image.header.set_xyzt_units("mm", "sec")
        image.header["pixdim"][4] = TR
        nibabel.save(image, path)
