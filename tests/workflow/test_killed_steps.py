import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the script forks, and waits on a pidfd")
def test_steps_that_are_killed_lose_nothing_and_resume_to_the_same_result():
    script = Path(__file__).parents[2] / "benchmarks" / "kill_at_random.py"
    done = subprocess.run([sys.executable, script, "--kills", "3", "--steps", "5"], capture_output=True, text=True)
    assert done.returncode == 0 and "3 kills" in done.stdout, done.stdout + done.stderr
