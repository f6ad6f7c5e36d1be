"""The loop on real fMRI through the command line, timed from a cold cache. Prints the explanations beside the truth."""

import csv
import io
import subprocess
import sys
from pathlib import Path

from common import DATASET, parser
from timing import timed


def gemv(*arguments: object) -> str:
    command = [sys.executable, "-m", "gemv_desktop", *map(str, arguments)]
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, encoding="utf-8"
    ).stdout


def table(project: Path, name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(gemv("table", project, name))))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("project", type=Path, help="a new project file")
    project = arguments.parse_args().project
    with timed("Import of UTS03"):
        gemv("import", project, DATASET, "--subject", "UTS03")
    with timed("First fit, GPT-2"):
        print(gemv("fit", project, "--model", "openai-community/gpt2:8"), end="")
    gemv("import", project, DATASET, "--subject", "UTS03c")
    with timed("Second subject"):
        gemv("fit", project)
    with timed("Adding SmolLM2-135M, with both catalogues and stability"):
        print(
            gemv("fit", project, "--model", "openai-community/gpt2:8", "--model", "HuggingFaceTB/SmolLM2-135M"), end=""
        )
    with timed("Explaining the 12 columns of UTS03c"):
        gemv("explain", project, "--subject", "UTS03c", "--sample", 12, "--accept")
    with (DATASET / "UTS03c-concepts.csv").open() as file:
        truth = {row["column"]: row["concept"] for row in csv.DictReader(file)}
    for row in table(project, "explanations"):
        print(f"  {truth[row['voxel']]}: {row['explanation']}")
    with timed("One story with search"):
        print(gemv("stories", project, "--count", 1, "--approve"), end="")
    drives = [float(row["checking_drive"]) for row in table(project, "paragraphs") if row["target"]]
    print(f"Positive on the checking model: {sum(drive > 0 for drive in drives)} of {len(drives)}")
    with timed("Rehearsal"):
        print(gemv("analyze", project, "--virtual"), end="")


if __name__ == "__main__":
    main()
