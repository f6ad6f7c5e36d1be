"""The arguments of the Explain step."""

from pathlib import Path

from gemv_desktop.cli.arguments.declaring import Commands, repeated


def declare(commands: Commands) -> None:
    regions = commands.add(
        "regions", "explain:add_regions", "add regions from a mask, an atlas, labels, an overlay or voxel numbers"
    )
    regions.add_argument("path", type=Path, metavar="FILE")

    own = commands.add("map", "maps:write_map", "export a map of the brain, as data or as a figure")
    own.add_argument(
        "name",
        metavar="MAP",
        help="test_r, checking_r, training_r, stability, regions, concept:TEXT, target:NAME, "
        "or a map of the results, such as driving-1",
    )
    own.add_argument("path", type=Path, metavar="FILE", help="ending in .nii, .nii.gz, .gii, .png, .svg or .pdf")
    own.add_argument("--threshold", type=float, metavar="X", help="hide smaller values in a figure")
    own.add_argument("--limit", type=float, metavar="X", help="the ends of the colour bar")
    own.add_argument("--slices", action="store_true", help="slices, even where there is a flatmap")
    own.add_argument("--explained", action="store_true", help="ring and name the explained voxels")
    for command in (regions, own):
        command.add_argument(
            "--pycortex", type=Path, metavar="FOLDER", help="the subject's folder in a pycortex database; remembered"
        )

    parser = commands.add(
        "explain", "explain:explain_targets", "explain targets; by default a sample of 17 voxels", llm=True
    )
    repeated(parser, "--voxel", "N", "a voxel, counting from 0", int)
    repeated(parser, "--roi", "NAME", "a region")
    repeated(parser, "--selective", "NAME:RIVAL[,RIVAL]", "a region against its rivals")
    repeated(parser, "--pattern", "FILE", "a map with a value for each voxel", Path)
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
