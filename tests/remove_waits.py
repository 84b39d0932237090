"""Removes each of the plugin's waits in turn, and checks that some test then fails.

    remove_waits.py BUILD_DIR [FILE...]

BUILD_DIR must have the tests and managed memory. The sources are edited in place and put back, so use a spare clone.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CALLS = (
    "wait|wait_if_alive|drain|wait_for_(?:user|mark|stream|device|signal)|hand_to|take_from|order|follow_peer|lead_peer"
)
WAIT = re.compile(
    rf"(?<![\w>.:])(?<!void )(?:[\w.>-]|\(\))*?\b(?:{CALLS})\([^;:(){{}}]*(?:\(\)[^;:(){{}}]*)*\)(?=;| :)"
    r"|context\(\)\.mailbox\.receive\(&nothing\)"
    r"|check\(cuda(?:\w+Synchronize|StreamWaitEvent)\([^;]*(?=;)"
)
# The quickest tests come first.
TESTS = ["^unit/", "^conformance/stress/.*-lazy/1", "^conformance/(linux-(checked|verify)|stress/.*/2)"]


def first_failure(build):
    subprocess.run(["cmake", "--build", build, "-j", "2", "-t", "cudamanagedsim", "cuda_calls"], check=True,
                   stdout=subprocess.DEVNULL)  # fmt: skip
    for tests in TESTS:
        run = subprocess.run(["ctest", "--test-dir", build, "--stop-on-failure", "--no-tests=error", "-R", tests],
                             capture_output=True, text=True)  # fmt: skip
        if run.returncode != 0:
            return re.findall(r"\d+ - (\S+) \(", run.stdout)[0]
    return None


def main(build, *files):
    assert first_failure(build) is None, "The tests must pass to begin with"
    survivors = 0
    for path in map(Path, files) if files else sorted((ROOT / "plugin").rglob("*.[ch]pp")):
        text = path.read_text()
        for wait in WAIT.finditer(text):
            try:
                path.write_text(f"{text[: wait.start()]}void(){text[wait.end() :]}")
                failure = first_failure(build)
            finally:
                path.write_text(text)
            line = text.count("\n", 0, wait.start()) + 1
            print(f"{path.resolve().relative_to(ROOT)}:{line}: {failure or 'NO TEST FAILED'}", flush=True)
            survivors += failure is None
    return survivors


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) > 0)
