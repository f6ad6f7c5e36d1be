"""The arguments of the Results step."""

from pathlib import Path

from gemv_desktop.cli.arguments.declaring import Commands


def declare(commands: Commands) -> None:
    own = commands.add("analyze", "results:analyse_scans", "score and test follow-up scans")
    own.add_argument("scans", nargs="*", metavar="STORY=SCAN")
    own.add_argument("--virtual", action="store_true", help="simulate the scans")
    own.add_argument("--estimator", choices=("regression", "paper"), default="regression")
    own.add_argument("--seed", type=int, default=0)

    own = commands.add("report", "results:write_report", "write an HTML report", subjects=False)
    own.add_argument("path", type=Path, metavar="FILE.html")

    commands.add("table", "results:print_table", "print a table as CSV", subjects=False).add_argument(
        "name", metavar="NAME", help="runs, voxels, explanations, senses, paragraphs, driving, rehearsal or subjects"
    )
