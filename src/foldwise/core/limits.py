"""The sizes past which foldwise refuses at once instead of running out of time or memory."""

from dataclasses import dataclass

from foldwise.core.errors import InputError


@dataclass(frozen=True)
class Limit:
    """The most of something that foldwise takes on."""

    most: int
    what: str
    remedy: str

    def check(self, count: int, *, subject: str) -> None:
        """Refuse a `count` past the limit; `subject` opens the sentence, as in "The table"."""
        if count > self.most:
            raise InputError(
                f"{subject} has {count:,} {self.what}, and the limit is {self.most:,}; {self.remedy}."
            )


ROWS = Limit(20_000_000, "rows", "use a sample of them")
COLUMNS = Limit(20_000, "columns", "keep only the columns that you need")
CELLS = Limit(500_000_000, "cells", "use a sample of the rows, or fewer columns")
COVERED_CELLS = Limit(5_000_000, "cells", "use fewer or smaller polygons, or coarser rasters")
CLASSES = Limit(200, "classes", "merge rare ones or, for amounts, set task='regression' (--task regression)")
CATEGORIES = Limit(
    2_000, "categories", "merge rare ones, or name the column in drop= (--drop) or groups= (--groups)"
)
SUBGROUPS = Limit(2_000, "different values", "score by a column with fewer")
ZONES = Limit(20_000, "zones", "merge some, or split the file")
WORKBOOK_BYTES = Limit(1_000_000_000, "bytes when unpacked", "save the sheet as CSV or Parquet")
UNPACKED_BYTES = Limit(1_000_000_000, "bytes when unpacked", "unpack it yourself, and name the table")
CANDIDATES = Limit(20_000, "candidates", "use a coarser grid")
FORMULA_SYMBOLS = Limit(400, "names and symbols", "list many predictors with features= instead")
FORMULA_COLUMNS = Limit(1_000, "terms", "use fewer interactions, or make many categories a random effect")
FORMULA_CELLS = Limit(200_000_000, "cells", "use fewer terms, or make many categories a random effect")
FITS = Limit(50_000_000, "candidates x splits", "use a coarser grid or fewer splits")
HELD_OUT = Limit(200_000_000, "held-out rows in all", "ask for fewer splits")
SPLIT_CELLS = Limit(50_000_000, "cells", "use fewer splits, such as spatial blocks with a buffer")
KRIGED_ROWS = Limit(10_000, "rows to krige", "use 'kriging', which takes any number")
MAP_CELLS = Limit(1_000_000_000, "cells", "crop the rasters, or make their cells coarser")
MAP_COLUMNS = Limit(500_000, "cells in a row", "crop the rasters, or make their cells coarser")

ROW_BYTES = 20_000_000  # of one row of a text file
BLANK_SHEET_CELLS = 10_000_000  # a sheet that is nearly all blank may reach this far
LISTED_SPLITS = 2_000_000  # leave-p-out is enumerated up to here
