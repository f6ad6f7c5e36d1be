"""Ridge with a penalty for each voxel, beside scikit-learn and himalaya, on the same design, voxels and 15 penalties.

The design is GPT-2's, on 25 real stories. Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE, which can slow the peers.
"""

import time
from pathlib import Path

import numpy as np
from common import Mixer, parser
from threadpoolctl import threadpool_info

from gemv_desktop.arrays import correlate_columns, zscore
from gemv_desktop.encoding.design import delayed_design
from gemv_desktop.encoding.folds import assign_folds
from gemv_desktop.encoding.ridge import RidgeSolver, decompose
from gemv_desktop.hardware import default_device
from gemv_desktop.progress import Progress
from gemv_desktop.project.file import Project
from gemv_desktop.project.subjects import load_transcript
from gemv_desktop.workflow.fitted import FittedSubject
from gemv_desktop.workflow.stacking import stacked_responses
from gemv_desktop.workflow.training import VOXEL_BLOCK

PENALTIES = np.logspace(1, 8, 15, dtype=np.float32)


def ours(x, y, folds):
    device, progress = default_device(), Progress()
    solver = RidgeSolver(folds, decompose(x, folds, device, progress), device)
    blocks = (y[:, start : start + VOXEL_BLOCK] for start in range(0, y.shape[1], VOXEL_BLOCK))
    return np.vstack([solver.fit(block, progress, PENALTIES).weights for block in blocks])


def scikit_learn(x, y, _folds):
    from sklearn.linear_model import RidgeCV

    return RidgeCV(PENALTIES, fit_intercept=False, alpha_per_target=True).fit(x, y).coef_


def himalaya(x, y, folds, backend="numpy"):
    from himalaya.backend import set_backend
    from himalaya.ridge import RidgeCV

    library, rows = set_backend(backend), np.arange(len(x))
    splits = [(np.delete(rows, fold), rows[fold]) for fold in folds]
    batches = {"n_targets_batch": 5000, "n_alphas_batch": 5, "n_targets_batch_refit": 5000}
    return library.to_numpy(RidgeCV(PENALTIES, cv=splits, solver_params=batches).fit(x, y).coef_).T


SOLVERS = {"ours": ours, "scikit-learn": scikit_learn, "himalaya": himalaya}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("project", type=Path, help="that of real_loop.py, for its features")
    arguments.add_argument("--voxels", type=int, default=30_000)
    arguments.add_argument("--solvers", nargs="+", choices=SOLVERS, default=list(SOLVERS))
    options, progress = arguments.parse_args(), Progress()
    fitted, mix = FittedSubject(Project.open(options.project), "UTS03", progress), Mixer(options.voxels)

    def stack(runs):
        designs = [
            delayed_design(
                fitted.trainings[0].word_states(run),
                load_transcript(fitted.project, run).times,
                run.clock.row_times,
                run.clock.tr,
            )
            for run in runs
        ]
        responses = [mix(stacked_responses([run], slice(None), progress)) for run in runs]
        return np.vstack([zscore(design) for design in designs]), np.vstack(responses)

    stories = fitted.subject.training[:25]
    order, folds = assign_folds([run.clock.rows for run in stories])
    (x, y), (test_x, test_y) = stack([stories[index] for index in order]), stack(fitted.subject.test)
    print(x.shape, y.shape, {own.get("architecture") for own in threadpool_info()} - {None})
    for name in options.solvers:
        start = time.perf_counter()
        weights = SOLVERS[name](x, y, folds)
        seconds = time.perf_counter() - start
        print(
            f"{name}: {seconds:.1f} s, mean test r {correlate_columns(test_x @ weights.T, test_y).mean():.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
