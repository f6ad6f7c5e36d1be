"""Cross-validation folds of whole stories."""

from collections.abc import Sequence

import numpy as np

from gemv_desktop.arrays import Ints

FOLDS = 5

Folds = Sequence[slice]  # runs of rows that together cover the design


def assign_folds(story_rows: Sequence[int]) -> tuple[Ints, Folds]:
    """An order for the stories, and the rows of each fold once they are stacked in that order."""
    count = min(FOLDS, len(story_rows))
    members = [range(fold, len(story_rows), count) for fold in range(count)]
    ends = np.cumsum([sum(story_rows[story] for story in fold) for fold in members]).tolist()
    return np.concatenate(members), [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
