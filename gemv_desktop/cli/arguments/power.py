"""The arguments of the power estimate."""

from gemv_desktop.cli.arguments.declaring import Commands


def declare(commands: Commands) -> None:
    own = commands.add("power", "power:show_power", "simulate the study: the chance of detection against scan time")
    own.add_argument(
        "--share",
        type=float,
        metavar="SHARE",
        help="of the predicted drive that the study is meant to find, up to 1; it is kept (at first: 0.5)",
    )
    own.add_argument("--csv", action="store_true", help="print every target's chance for every number of stories")
