"""Spatial folds against one SciPy Ward linkage of 5,000 points, and their growth in time and memory.

python benchmarks/spatial_speed.py REFERENCE_FOLDER [--shrink 10]
"""

import argparse
import os
import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from harness import best_time, print_table
from scipy.cluster.hierarchy import linkage
from threadpoolctl import threadpool_limits

from foldwise.core.data import Data
from foldwise.splitters.protocol import Splitter
from foldwise.splitters.spatial import KNNDM, NNDM, Buffered, SpatialBlocks


def located(coords: np.ndarray, present: np.ndarray, *, lonlat: bool = False) -> Data:
    return Data(X=coords, y=present, features=("x", "y"), classes=(0, 1), coords=coords, lonlat=lonlat)


def against_ward(folder: Path, shrink: int) -> Iterator[list[str]]:
    def read(count: int) -> Data:
        table = pl.read_csv(folder / "timing" / f"p{count}.csv").head(count // shrink)
        return located(table["x", "y"].to_numpy(), table["occ"].to_numpy())

    domain = pl.read_csv(folder / "timing" / "pred.csv").to_numpy()
    ward, _ = best_time(partial(linkage, read(5000).coords, "ward"))
    yield ["SciPy's Ward linkage", f"{5000 // shrink:,}", f"{ward:.3f}", "1"]
    for name, splitter, count in [
        ("kNNDM", KNNDM(10, domain=domain), 5000),
        ("NNDM", NNDM(domain=domain), 2000),
        ("Buffers (training sets are listed on use)", Buffered(5000), 10_000),
        ("Square blocks", SpatialBlocks(5, size=10_000), 10_000),
        ("Hexagonal blocks", SpatialBlocks(5, size=10_000, shape="hexagon"), 10_000),
        ("Blocks, sized by the variogram", SpatialBlocks(5), 10_000),
    ]:
        seconds, _ = best_time(partial(splitter.folds, read(count)))
        yield [name, f"{count // shrink:,}", f"{seconds:.3f}", f"{seconds / ward:.3f}"]


def time_and_memory(splitter: Splitter, count: int) -> tuple[float, float]:
    """Seconds, and the whole process's peak in MB, for clustered points across the antimeridian."""
    rng = np.random.default_rng(0)
    centres = rng.uniform((150, -30), (210, 30), (200, 2))
    coords = centres[rng.integers(200, size=count)] + rng.normal(0, 0.3, (count, 2))
    with threadpool_limits(1):
        seconds, _ = best_time(
            partial(splitter.folds, located(coords, rng.integers(2, size=count), lonlat=True))
        )
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def growth(shrink: int) -> Iterator[list[str]]:
    for name, splitter, count in [
        ("kNNDM", KNNDM(10), 100_000),
        ("Blocks", SpatialBlocks(5, size=2e5), 1_000_000),
    ]:
        sizes = [count // shrink // 10, count // shrink]
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as fresh:
            (tenth, _), (seconds, peak) = fresh.map(partial(time_and_memory, splitter), sizes)
        yield [name, f"{sizes[1]:,}", f"{seconds:.3f}", f"{seconds / tenth:.1f}", f"{peak:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", default=os.environ.get("FOLDWISE_REFERENCE"))
    parser.add_argument("--shrink", type=int, default=1, help="divide every size by this, for a trial run")
    options = parser.parse_args()
    if options.folder is None:
        parser.error("name the folder of reference data, or set FOLDWISE_REFERENCE")
    # Growth comes first, since a new process's peak memory starts from that of its parent.
    print_table(
        ["Job", "Points", "Seconds", "x a tenth", "Peak MB"],
        growth(options.shrink),
    )
    print()
    with threadpool_limits(1):
        print_table(["Job", "Points", "Seconds", "x Ward"], against_ward(options.folder, options.shrink))


if __name__ == "__main__":
    main()
