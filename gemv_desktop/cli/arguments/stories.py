"""The arguments of the Stories step."""

from pathlib import Path

from gemv_desktop.cli.arguments.declaring import Commands
from gemv_desktop.stories.recipe import Design, Effort, Mode, Recipe, Style


def declare(commands: Commands) -> None:
    parser = commands.add("stories", "stories:write_stories", "write stories for the accepted explanations", llm=True)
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

    own = commands.add(
        "add-story", "stories:add_story", "add a story written elsewhere, with its paragraphs separated by blank lines"
    )
    own.add_argument("path", type=Path, metavar="FILE")
    own.add_argument("--approve", action="store_true")

    own = commands.add(
        "approve", "stories:approve_stories", "approve every paragraph of stories that you have read", subjects=False
    )
    own.add_argument("stories", nargs="+", metavar="STORY")
