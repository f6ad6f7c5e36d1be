"""The commands that try an installation out: the demo and the doctor."""

from argparse import Namespace

from tabulate import tabulate

from gemv_desktop.cli.bar import say
from gemv_desktop.cli.options import chosen_llm
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.subjects import choose_subjects
from gemv_desktop.workflow import analysing, demo, doctor
from gemv_desktop.workflow.preferences import LlmChoice


def demo_llm(options: Namespace) -> LlmChoice:
    """The demo spends no money unless told to."""
    return chosen_llm(options) if options.llm or options.llm_url else LlmChoice()


def run_demo(options: Namespace, progress: Progress) -> None:
    llm = demo_llm(options)
    project = demo.start_demo(options.project or demo.new_demo_path(), options.seed)
    demo.run_demo(project, llm, progress, lambda step: None)
    rows = demo.discoveries(project)
    headers = ("Hidden selectivity", "Target", "Explanation", "Found", "Simulated driving (σ)")
    cells = [(own.truth, own.target, own.explanation, "yes" if own.found else "no", own.driving) for own in rows]
    print(tabulate(cells, headers, floatfmt="+.2f"), demo.summarise_discoveries(rows), sep="\n\n")
    if analysis := analysing.leading_analysis(project, choose_subjects(project)[0].name):
        print(analysing.summarise(analysis))
    say(f"The project is {project.path}")


def run_doctor(options: Namespace, progress: Progress) -> None:
    findings = list(doctor.diagnose(chosen_llm(options), progress))
    print(doctor.as_text(findings))
    if faults := [subject for subject, _, in_order in findings if not in_order]:
        raise UserError(f"Not in order: {', '.join(faults)}.")
