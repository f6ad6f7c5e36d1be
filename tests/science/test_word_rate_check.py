"""The timing check finds planted offsets, and nothing else."""

import numpy as np
import pytest
from planted_runs import NAMES, listen

from gemv_desktop.arrays import zscore
from gemv_desktop.datasets.clock import planned_clock
from gemv_desktop.datasets.discovery import discover
from gemv_desktop.datasets.plan import Sources
from gemv_desktop.datasets.responses import read_responses
from gemv_desktop.datasets.word_rate import Verdict, judge_timing, lagged_correlations
from gemv_desktop.progress import Progress


@pytest.fixture(scope="module")
def real(shared_data):
    """Each subject's responses, word times and clocks. The columns are components, of either sign."""
    return {
        plan.name: [
            (zscore(read_responses(own.path, slice(None))), plan.words_of(own).times, own.clock) for own in plan.usable
        ]
        for plan in discover(shared_data / "ds003020-small", [], Sources(), Progress())
    }


def judged(runs, late):
    """The story of run i really starts `late[i]` seconds later than its clock says."""
    return judge_timing(
        [lagged_correlations(own, times, clock.delayed(late.get(i, 0))) for i, (own, times, clock) in enumerate(runs)],
        [2.0] * len(runs),
    )


@pytest.mark.parametrize("subject", ["UTS03", "UTS03c"])
def test_real_runs_pass_and_shifted_ones_are_caught(subject, real):
    assert {own.verdict for own in judged(real[subject], {})} == {Verdict.FINE}
    late = {3: 6, 20: -6, 41: 8, 60: 10, 77: -10}
    timings = judged(real[subject], late)
    assert {index for index, own in enumerate(timings) if own.verdict is not Verdict.FINE} == set(late)
    for index, seconds in late.items():
        assert timings[index].verdict is Verdict.WRONG and timings[index].offset == pytest.approx(seconds, abs=1)


def test_an_offset_shared_by_all_real_runs_is_caught(real):
    timings = judged(real["UTS03"][:6], dict.fromkeys(range(6), 10))
    assert {(own.verdict, own.offset) for own in timings} == {(Verdict.WRONG, 10)}


def test_one_shifted_run_of_three_is_usually_caught_and_not_passed(real):
    runs = real["UTS03"]
    verdicts = [judged(runs[start : start + 3], {0: 10})[0].verdict for start in range(0, 80, 2)]
    assert verdicts.count(Verdict.WRONG) >= 24 and verdicts.count(Verdict.FINE) <= 1


def test_a_run_with_the_wrong_words_is_pointed_out(real):
    runs = real["UTS03"][:12]
    runs[5] = (runs[5][0], runs[1][1], runs[5][2])
    assert [index for index, own in enumerate(judged(runs, {})) if own.verdict is not Verdict.FINE] == [5]


def test_responses_that_ignore_the_words_condemn_nothing():
    words = [listen(name).words for name in NAMES]
    clocks, random = [planned_clock(2, own.seconds).trimmed() for own in words], np.random.default_rng(0)
    for _ in range(20):
        noise = [zscore(random.normal(size=(clock.rows, 30))) for clock in clocks]
        timings = judged([*zip(noise, (own.times for own in words), clocks, strict=True)], {})
        assert {own.verdict for own in timings} == {Verdict.UNCLEAR}
