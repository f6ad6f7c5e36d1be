"""The arguments of the Data step."""

from argparse import BooleanOptionalAction
from pathlib import Path

from gemv_desktop.cli.arguments.declaring import Commands, repeated


def declare(commands: Commands) -> None:
    own = commands.add(
        "import", "data:import_dataset", "add a dataset, or correct how it is read; creates the project if needed"
    )
    own.add_argument("path", type=Path, metavar="PATH", help="BIDS, fMRIPrep, ds003020 or a plain folder of runs")
    repeated(own, "--test", "STORY", "hold this story out")
    own.add_argument("--dry-run", action="store_true", help="print how each run would be read, and change nothing")
    own.add_argument("--skip-unusable", action="store_true", help="import the good runs whatever is wrong with others")
    own.add_argument("--space", default="", help="which version of the runs, such as T1w or fsaverage5")
    own.add_argument("--mask", type=Path, metavar="FILE", help="a NIfTI image of the voxels to use")
    own.add_argument("--array", default="", metavar="NAME", help="which array of a file holds the responses")
    own.add_argument("--transcripts", type=Path, metavar="FOLDER", help="where the transcripts are, if elsewhere")
    repeated(own, "--pair", "RUN=FILE", "this run's transcript")
    repeated(own, "--tr", "[RUN=]SECONDS", "the time between volumes")
    repeated(own, "--story-start", "[RUN=]SECONDS", "from the start of the first stored volume to time 0 of the words")
    repeated(own, "--dummy-volumes", "[RUN=]N", "how many of the first volumes to drop")
    repeated(own, "--stage", "[RUN=]STAGE", "what was done already: raw, detrended, trimmed (both) or auto")
    repeated(own, "--time-axis", "[RUN=]AXIS", "rows or columns, for arrays")
    own.add_argument("--confounds", action=BooleanOptionalAction, help="regress out motion, white matter and CSF")
    repeated(own, "--leave-out", "RUN", "do not use this run")
    repeated(own, "--keep", "RUN", "use this run, or all, whatever the timing check says")

    own = commands.add("check", "data:check", "prepare and check the runs, and print their quality as CSV")
    own.add_argument("--fix", action="store_true", help="apply the suggested offset to each run with wrong timing")

    own = commands.add("relocate", "data:relocate", "say where a dataset is now")
    own.add_argument("path", type=Path, metavar="PATH")

    own = commands.add(
        "words", "data:print_words", "print a transcript as the app reads it", project="none", subjects=False
    )
    own.add_argument("path", type=Path, metavar="FILE")
