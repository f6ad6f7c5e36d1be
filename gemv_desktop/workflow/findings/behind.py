"""From a number to the paragraphs behind it."""

import math

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.project.stories import load_story
from gemv_desktop.workflow.findings.runs import notes_on
from gemv_desktop.workflow.findings.shapes import Link
from gemv_desktop.workflow.findings.study import Study
from gemv_desktop.workflow.labels import describe_aim, describe_paragraph


def link_at(study: Study, maps: Floats, voxel: int, shown: Link | None) -> Link:
    """A spot on a map leads to the smallest target there, or else to the paragraphs that the map is of."""
    members = {aim: study.targets[aim.target] for aim in study.aims}
    members = {aim: target.parts[0] if target.parts else target for aim, target in members.items()}
    if here := [aim for aim, target in members.items() if voxel in target.voxels]:
        aim = shown.aim if shown and shown.aim in here else min(here, key=lambda own: len(members[own].voxels))
        return Link(aim, voxel=voxel)
    strongest = study.aims[int(np.nan_to_num(maps[:, voxel], nan=-np.inf).argmax())]
    return Link(shown.aim if shown else strongest, voxel=voxel)


def behind(study: Study, maps: Floats | None, link: Link) -> tuple[str, str]:
    """A caption, and the text of the paragraphs or else what is known of the run."""
    if link.aim not in study.aims or link.aim is None:
        for run, scan in study.scans:
            if run.name == link.run:
                return f"Run {run.name}", "\n".join([*notes_on(run, scan), scan.source, scan.checks.log]).strip()
        return "Click a target, a point or a cell to read the paragraphs behind it", ""
    row, about = study.aims.index(link.aim), link.written_for or link.aim
    chosen = [
        (run, story, position)
        for run, story in study.included
        for position, own in enumerate(story.paragraphs)
        if link.run in ("", run.name) and (about in own.aims if link.position is None else position == link.position)
    ]
    values = [run.contrasts[row][position] for run, _, position in chosen]
    measured, who = [value for value in values if math.isfinite(value)], study.analysis.outcomes[row].target
    texts = [
        f"{run.name}{f' ({value:+.2f} σ)' * (math.isfinite(value) and link.voxel is None)}: {story.texts[position]}"
        for (run, story, position), value in zip(chosen, values, strict=True)
    ]
    if link.voxel is not None and maps is not None:
        measured, who = [own for own in [float(maps[row, link.voxel])] if math.isfinite(own)], f"voxel {link.voxel}"
    response = f"responded {np.mean(measured):+.2f} σ" if measured else "has no usable response"
    topic = describe_paragraph(*chosen[0][1:]) if link.position is not None and chosen else describe_aim(about)
    these = "this paragraph" if len(chosen) == 1 else "these paragraphs"
    return f"{study.analysis.label} {who} {response} to {these} about “{topic}”".strip(), "\n\n".join(texts)


def paragraph_of(study: Study, link: Link) -> tuple[int, int] | None:
    """The ids of the story and paragraph in the workbench, if the link is to one that still has the scanned text."""
    for run, frozen in study.included:
        if run.name == link.run and link.position is not None and (story := load_story(study.project, frozen.story)):
            same = [own.id for own in story.paragraphs if own.text == frozen.texts[link.position]]
            return (story.id, same[0]) if same and story.subject == study.analysis.subject else None
    return None
