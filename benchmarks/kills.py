"""Kill `select` and `test` at random moments, and check that each study finishes as an unbroken one."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KELP = Path(__file__).parent.parent / "examples" / "kelp.csv"
FOLDWISE = [sys.executable, "-m", "foldwise"]
SELECT = [
    *FOLDWISE, "select", str(KELP), "--target=status", "--study=study", "--json", "--cv=kfold:k=5",
    "--model=logistic", "--model=forest:trees=30",
]  # fmt: skip
TEST = [*FOLDWISE, "test", "study", "--json"]


def start(command, folder):
    """Returns once the command has taken the study's lock: a kill before that has nothing to harm."""
    lock = Path(folder, "study", "lock")
    lock.unlink(missing_ok=True)
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, start_new_session=True)
    while process.poll() is None and not lock.exists():
        time.sleep(0.002)
    return process


def finish(command, folder):
    process = start(command, folder)
    began = time.perf_counter()
    output = process.communicate()[0]
    if process.returncode:
        sys.exit(f"{command[3]} ended with exit code {process.returncode}")
    return json.loads(output), time.perf_counter() - began


def killed(command, folder, delay):
    with start(command, folder) as process:
        try:
            process.communicate(timeout=delay)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
    return process.returncode == -signal.SIGKILL


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    wanted, rng, kills = parser.parse_args().kills, random.Random(0), 0
    with tempfile.TemporaryDirectory() as folder:
        unbroken = [(command, *finish(command, folder)) for command in (SELECT, TEST)]
    while kills < wanted:
        with tempfile.TemporaryDirectory() as folder:
            for command, expected, seconds in unbroken:
                kills += kills < wanted and killed(command, folder, rng.uniform(0, seconds))
                if finish(command, folder)[0] != expected:
                    sys.exit(f"After kill {kills}, {command[3]} gave another result")
    print(f"{kills} kills; every study finished with the unbroken run's result")


if __name__ == "__main__":
    main()
