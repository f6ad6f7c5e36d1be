"""Exporting a map of the brain."""

import math
from argparse import Namespace
from dataclasses import replace

from gemv_desktop.brain.export import export_map
from gemv_desktop.brain.maps import CompositeMap
from gemv_desktop.cli.bar import say
from gemv_desktop.cli.options import one_subject
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.workflow import brains, maps


def write_map(options: Namespace, progress: Progress) -> None:
    if not 0 <= (options.threshold or 0) < math.inf or not (options.limit is None or 0 < options.limit < math.inf):
        raise UserError("--threshold needs a number of 0 or more, and --limit one above 0.")
    project = Project.open(options.project)
    subject = one_subject(project, options).name
    if options.pycortex:
        brains.use_surfaces(project, subject, options.pycortex, progress)
    anatomy = brains.require_anatomy(project, subject, progress)
    if anatomy.problem:
        say(anatomy.problem)
    brain_map = maps.named_map(project, anatomy, options.name, progress)
    if not isinstance(brain_map, CompositeMap):
        threshold = brain_map.threshold if options.threshold is None else options.threshold
        brain_map = replace(brain_map, threshold=threshold, limit=options.limit or brain_map.limit)
    marks = maps.load_marks(project, subject) if options.explained else {}
    for path in export_map(anatomy, brain_map, options.path, marks, options.slices):
        print(path)
