"""The arguments of the Results step."""

from pathlib import Path

from gemv_desktop.cli.arguments.declaring import Commands, repeated


def declare(commands: Commands) -> None:
    own = commands.add("analyze", "results:analyse_scans", "check, score and test follow-up scans")
    own.add_argument("scans", nargs="*", metavar="STORY=SCAN", help="or a file or folder whose names tell the stories")
    own.add_argument("--virtual", action="store_true", help="simulate the scans")
    repeated(own, "--log", "PATH", "a run's log, or a folder of logs (default: those beside the scans)", Path)
    own.add_argument("--no-logs", action="store_true", help="use the planned onsets")
    repeated(own, "--motion", "STORY=FILE", "a run's motion (default: the file named after it)")
    own.add_argument("--dummies", type=int, metavar="N", help="volumes stored before each run's first trigger")
    own.add_argument("--keep-faulty", action="store_true", help="keep runs that fail a check, as exploratory")
    repeated(own, "--exclude", "RUN=REASON", "leave a run out")
    repeated(own, "--include", "RUN", "bring an excluded run back")
    own.add_argument("--estimator", choices=("regression", "paper"), help="(default: the plan's)")
    own.add_argument("--seed", type=int, help="(default: the plan's)")
    own.add_argument("--pool", action="store_true", help="analyse the runs of all plans as one, as exploratory")

    own = commands.add("next-round", "results:write_next_round", "write new stories for analysed targets", llm=True)
    repeated(own, "--target", "NAME", "a target to write for (default: the inconclusive ones)")
    own.add_argument("--count", type=int, metavar="N")
    own.add_argument("--estimate", action="store_true", help="only say how much would be sent to the LLM")

    own = commands.add("report", "results:write_report", "write an HTML report", subjects=False)
    own.add_argument("path", type=Path, metavar="FILE.html")
    own.add_argument("--figures", type=Path, metavar="FOLDER", help="also save figures as SVG and PNG, tables as CSV")
    repeated(own, "--rgb", "TARGET", "one of the three targets of the red, green and blue map")

    commands.add("table", "results:print_table", "print a table as CSV", subjects=False).add_argument(
        "name", metavar="NAME", help="such as voxels, explanations, paragraphs, driving, scans or subjects"
    )
