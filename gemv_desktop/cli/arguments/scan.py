"""The arguments of the Scan step."""

from argparse import ArgumentParser
from pathlib import Path

from gemv_desktop.cli.arguments import power
from gemv_desktop.cli.arguments.declaring import Commands, repeated
from gemv_desktop.scan.voices import VOICES


def declare(commands: Commands) -> None:
    power.declare(commands)
    own = commands.add("freeze", "scan:freeze_study", "fix the approved stories, their predictions and the analysis")
    _add_plan(own)
    own.add_argument("--document", type=Path, metavar="FILE.html", help="also write the preregistration")

    own = commands.add("export", "scan:export_stories", "freeze the approved stories and write the scanner's folder")
    own.add_argument("folder", type=Path, metavar="FOLDER")
    _add_plan(own)

    own = commands.add("play", "scan:play_story", "rehearse a story in the terminal, heard or read", subjects=False)
    own.add_argument("story", metavar="STORY")
    own.add_argument("--position", type=int, metavar="N", help="only this paragraph, counted from 0")
    _add_voice(own)

    own = commands.add("add-recording", "scan:add_recording", "use a speaker's recording of a story", subjects=False)
    own.add_argument("story", metavar="STORY")
    own.add_argument("audio", type=Path, metavar="AUDIO")
    own.add_argument("alignment", type=Path, metavar="WORDS", help="the times of its words, such as a TextGrid")

    own = commands.add("share", "scan:share_stories", "give one subject's stories for regions to other subjects too")
    repeated(own, "--to", "ID", "who gets them (default: every other subject)")
    own.add_argument("--stop", action="store_true", help="share them with nobody")


def _add_voice(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--voice",
        choices=["read", *VOICES, "recorded"],
        help="read word by word, heard in a synthetic voice, or recorded (default: as last time, at first read)",
    )


def _add_plan(parser: ArgumentParser) -> None:
    _add_voice(parser)
    plan = parser.add_argument_group("the analysis plan (each as last time, unless given)")
    plan.add_argument("--estimator", choices=("regression", "paper"))
    plan.add_argument("--motion-limit", type=float, metavar="MM", help="on a run's mean framewise displacement")
    plan.add_argument("--share", dest="effect_share", type=float, metavar="SHARE", help="of the predicted effect")
    plan.add_argument("--alpha", type=float, help="the significance level")
    plan.add_argument("--seed", type=int, metavar="N", help="of the permutations")
