"""Opening the window, the demo and the doctor."""

from gemv_desktop.cli.arguments.declaring import Commands


def declare(commands: Commands) -> None:
    own = commands.add("open", "", "open the window", project="optional", subjects=False)
    own.add_argument("--no-terminal", action="store_true", help="if the project is refused, say why in the window")
    own = commands.add(
        "demo",
        "trial:run_demo",
        "the whole loop on a virtual participant",
        project="optional",
        subjects=False,
        llm=True,
    )
    own.add_argument("--headless", action="store_true", help="without the window")
    own.add_argument("--seed", type=int, default=0, help="for another virtual brain")
    commands.add(
        "doctor",
        "trial:run_doctor",
        "show devices, models, the LLM connection, pycortex and the end of the log",
        project="none",
        subjects=False,
        llm=True,
    )
