"""What the command line accepts."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from gemv_desktop import __version__
from gemv_desktop.stories.recipe import Design, Effort, Mode, Recipe, Style


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="gemv",
        usage="gemv [PROJECT]\n       gemv COMMAND ...",
        description="Explain what fMRI voxels respond to, and test it with stories. With no command, a window opens.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", prog="gemv")

    def command(name: str, summary: str, subjects: bool = True, llm: bool = False) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary)
        if name not in ("words", "doctor"):
            own.add_argument("project", type=Path, metavar="PROJECT", nargs="?" if name in ("open", "demo") else None)
        if subjects:
            _repeated(own, "--subject", "ID", "only this subject (default: all)")
        if llm:
            own.add_argument("--llm", metavar="NAME", help="a Hugging Face chat model, or the model on the server")
            own.add_argument("--llm-url", metavar="URL", help="an OpenAI-compatible server")
        return own

    command("open", "open the window", subjects=False)

    own = command("demo", "the whole loop on a virtual participant", subjects=False, llm=True)
    own.add_argument("--headless", action="store_true", help="without the window")
    own.add_argument("--seed", type=int, default=0, help="for another virtual brain")

    own = command("import", "add a dataset in the ds003020 layout, creating the project if needed")
    own.add_argument("path", type=Path, metavar="PATH")
    _repeated(own, "--test", "STORY", "hold this story out")
    own.add_argument("--skip-unusable", action="store_true", help="import the good runs even if others are faulty")

    own = command("regions", "add regions from a file of voxel numbers (.npz, .npy or text)")
    own.add_argument("path", type=Path, metavar="FILE")

    own = command("fit", "fit the encoding models")
    _repeated(own, "--model", "NAME[:LAYER]", "the first steers, the second checks (default: a preset)")

    _explain_options(command("explain", "explain targets; by default a sample of 17 voxels", llm=True))
    _story_options(command("stories", "write stories for the accepted explanations", llm=True))

    own = command("add-story", "add a story written elsewhere, with its paragraphs separated by blank lines")
    own.add_argument("path", type=Path, metavar="FILE")
    own.add_argument("--approve", action="store_true")

    own = command("approve", "approve every paragraph of stories that you have read", subjects=False)
    own.add_argument("stories", nargs="+", metavar="STORY")

    own = command("export", "freeze the approved stories and write their text and word timings")
    own.add_argument("folder", type=Path, metavar="FOLDER")

    own = command("analyze", "score and test follow-up scans")
    own.add_argument("scans", nargs="*", metavar="STORY=SCAN")
    own.add_argument("--virtual", action="store_true", help="simulate the scans")
    own.add_argument("--estimator", choices=("regression", "paper"), default="regression")
    own.add_argument("--seed", type=int, default=0)

    command("report", "write an HTML report", subjects=False).add_argument("path", type=Path, metavar="FILE.html")
    command("table", "print a table as CSV", subjects=False).add_argument(
        "name", metavar="NAME", help="runs, voxels, explanations, senses, paragraphs, driving, rehearsal or subjects"
    )
    command("words", "print a transcript as the app reads it", subjects=False).add_argument(
        "path", type=Path, metavar="FILE"
    )
    command("doctor", "show devices, models, the LLM connection and pycortex", subjects=False, llm=True)

    first = arguments[0] if arguments else ""
    if first in commands.choices:
        # Intermixed, so that STORY=SCAN may follow an option.
        return commands.choices[first].parse_intermixed_args(arguments[1:], argparse.Namespace(command=first))
    is_project = len(arguments) == 1 and not first.startswith("-") and (Path(first).suffix or Path(first).exists())
    return parser.parse_args(["open", *arguments] if is_project or not arguments else arguments)


def _repeated(parser: argparse.ArgumentParser, flag: str, metavar: str, summary: str, kind: type = str) -> None:
    parser.add_argument(
        flag, action="append", default=[], type=kind, metavar=metavar, help=f"{summary}; may be repeated"
    )


def _explain_options(parser: argparse.ArgumentParser) -> None:
    _repeated(parser, "--voxel", "N", "a voxel, counting from 0", int)
    _repeated(parser, "--roi", "NAME", "a region")
    _repeated(parser, "--selective", "NAME:RIVAL[,RIVAL]", "a region against its rivals")
    _repeated(parser, "--pattern", "FILE", "a map with a value for each voxel", Path)
    parser.add_argument("--sample", type=int, metavar="N", help="N stable voxels that are unlike each other")
    parser.add_argument("--clusters", type=int, metavar="N", help="N clusters of voxels with similar weights")
    parser.add_argument("--checkerboard", action="store_true", help="a checkerboard, placed by the training responses")
    parser.add_argument("--senses", choices=("ngrams", "models"), help="look for further explanations of each target")
    parser.add_argument("--accept", action="store_true", help="accept the explanations without review")
    parser.add_argument(
        "--propose", type=int, metavar="N", help="then accept up to N stable, distinct ones, saying why"
    )
    parser.add_argument("--plain", action="store_true", help="the paper's procedure")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--estimate", action="store_true", help="only print what a server would be asked for")


def _story_options(parser: argparse.ArgumentParser) -> None:
    usual = Recipe()
    parser.add_argument("--count", type=int, metavar="N", help="how many stories (default: 3)")
    parser.add_argument("--seed", type=int, metavar="N", help="of the first story (default: the next unused)")
    modes = parser.add_mutually_exclusive_group()
    for flag, mode, summary in (
        ("--plain", Mode.PLAIN, "the paper's recipe: one draft a paragraph, no search"),
        ("--explanation-only", Mode.EXPLANATION, "one draft, from the explanation alone"),
    ):
        modes.add_argument(flag, dest="mode", action="store_const", const=mode, default=usual.mode, help=summary)
    for name, kind in (("design", Design), ("style", Style), ("effort", Effort)):
        default = getattr(usual, name)
        parser.add_argument(
            f"--{name}", choices=[own.value for own in kind], default=default, help=f"default: {default}"
        )
    parser.add_argument(
        "--seconds", type=int, default=usual.paragraph_seconds, help="a paragraph (default: %(default)s)"
    )
    parser.add_argument("--approve", action="store_true", help="approve every paragraph without review")
    parser.add_argument("--estimate", action="store_true", help="only print what a server would be asked for")
