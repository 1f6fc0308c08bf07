"""Past a limit the command refuses, in a process with too little memory and time to have tried."""

import subprocess
import sys
import zipfile

import openpyxl
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

# The data cap counts memory that can be written to, so it doesn't depend on how much is merely reserved.
CAPPED = """
import os, resource, sys
os.environ.update(POLARS_MAX_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from foldwise.cli import run
sys.exit(run(sys.argv[1:]))
"""


def text(header, row, count):
    return lambda path: path.write_text(header + "\n" + "".join(f"{row(at)}\n" for at in range(count)))


def endless_row(path):
    with path.open("wb") as file:
        file.write(b"x,y\n1,2\n")
        file.truncate(2**33)  # a hole, which takes no disk


def lone_far_cell(path):
    book = openpyxl.Workbook()
    book.active["QA1048576"] = 1
    book.save(path)


def swelling_workbook(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        for _ in range(1001):
            sheet.write(bytes(10**6))


CASES = {
    "20,000,001 rows": (lambda path: path.write_bytes(b"x,y\n" + b"1,2\n" * 20_000_001), ""),
    "200,001 columns": (text("x," * 200_000 + "y", lambda at: "1," * 200_000 + "1", 3), ""),
    "row longer": (endless_row, ""),
    "1,000 classes": (text("x,y", lambda at: f"{at % 97},k{at % 1000}", 20_000), ""),
    "5,000 categories": (text("x,y", lambda at: f"k{at % 5000},{at / 7}", 50_000), ""),
    "160,000,000 candidates x splits": (
        text("x,y", lambda at: f"{at % 97},{at / 7}", 20_000),
        "--cv loo --model knn:k=1..10000",
    ),
    "1,001,000,000 bytes when unpacked": (swelling_workbook, ""),
    "row 1,048,576 and column 443": (lone_far_cell, ""),
}


@pytest.mark.slow
@pytest.mark.parametrize("cause", CASES)
def test_a_refusal_needs_little_memory_or_time(cause, tmp_path):
    write, options = CASES[cause]
    write(tmp_path / "table")
    command = [sys.executable, "-c", CAPPED, "select", "table", "--target", "y", *options.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    (tmp_path / "table").unlink()
    message = " ".join(done.stderr.split())
    assert done.returncode == 2 and cause in message and "limit" in message, message
