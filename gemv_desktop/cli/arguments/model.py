"""The arguments of the Model step."""

from argparse import BooleanOptionalAction

from gemv_desktop.cli.arguments.declaring import Commands, repeated


def declare(commands: Commands) -> None:
    own = commands.add("fit", "model:fit_models", "fit the encoding models")
    repeated(own, "--model", "NAME[:LAYER]", "the first steers, the second checks (default: a preset)")
    own.add_argument("--plain", action=BooleanOptionalAction, help="the paper's delays and ridge, with no prior")
