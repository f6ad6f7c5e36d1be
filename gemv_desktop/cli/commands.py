"""Running a command. Results go to standard output, and everything else to standard error."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from pkgutil import resolve_name

from gemv_desktop.errors import UserError
from gemv_desktop.project.file import Project
from gemv_desktop.system_libraries import install_line
from gemv_desktop.workflow.preferences import LlmChoice, apply_preferences, load_preferences


def dispatch(options: Namespace) -> int:
    """The workflow is imported only as needed, so that the window opens quickly."""
    apply_preferences(load_preferences())
    if options.command == "open" and options.no_terminal:
        return _open_window(None, path=options.project)
    if options.command == "open":
        return _open_window(Project.open(options.project) if options.project else None)
    if options.command == "demo" and not options.headless:
        from gemv_desktop.cli import trial
        from gemv_desktop.workflow import demo

        llm = trial.demo_llm(options)
        return _open_window(demo.start_demo(options.project or demo.new_demo_path(), options.seed), llm)
    from gemv_desktop.cli.bar import progress_bar

    with progress_bar() as progress:
        resolve_name(f"{__package__}.{options.function}")(options, progress)
    return 0


def _open_window(project: Project | None, llm: LlmChoice | None = None, path: Path | None = None) -> int:
    # Qt would abort with a message that names neither the cause nor the fix.
    chosen_platform = os.getenv("QT_QPA_PLATFORM")
    if sys.platform == "linux" and not (chosen_platform or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise UserError("There is no display for the window. Use the commands (gemv --help), or gemv demo --headless.")
    if line := install_line(on_screen=chosen_platform in (None, "xcb")):
        raise UserError(f"The window needs system libraries that are missing. Install them with:\n  {line}")
    from gemv_desktop.ui.app import run_app

    return run_app(project, llm, path)
