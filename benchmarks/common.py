"""What the benchmarks share: the real data and the default LLM."""

import argparse
import os
from pathlib import Path

from gemv_desktop.workflow.preferences import LlmChoice

DATA = Path(os.environ.get("GEMV_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
DATASET = DATA / "ds003020-small"
LOCAL_LLM = LlmChoice()


def parser(description: str | None) -> argparse.ArgumentParser:
    if not DATASET.is_dir():
        print(f"Skipped: no real data at {DATA}; set GEMV_TEST_DATA.")
        raise SystemExit
    return argparse.ArgumentParser(description=description)
