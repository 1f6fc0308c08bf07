"""What can be done with any result: read it, plot it, or write its report."""

import os
from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from foldwise.errors import InputError
from foldwise.evidence import Evidence
from foldwise.files import replacing
from foldwise.result import Result
from foldwise.workflow.records import Records
from foldwise.workflow.summary import Json, candidate_records

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Reported(Records):
    @abstractmethod
    def to_dict(self) -> Json:
        """The result as strict JSON values, as `--json` prints it."""

    @abstractmethod
    def report_values(self) -> tuple[Json, Json]:
        """The fullest result, and the evidence that its plots are drawn from."""

    def _typed_values(self) -> tuple[Result, Evidence]:
        return cast(tuple[Result, Evidence], self.report_values())

    @property
    def plots(self) -> list[str]:
        """The names that `plot` takes for this result."""
        from foldwise.report.plots import available

        return available(*self._typed_values())

    def plot(self, name: str) -> "Figure":
        from foldwise.report.plots import figure

        return figure(name, *self._typed_values())

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write one self-contained HTML page, and return its path."""
        from foldwise.report.page import render

        target = Path(path).expanduser()
        if target.suffix.lower() not in (".html", ".htm"):
            raise InputError(
                f"The report is a web page, but {str(path)!r} is not named like one; end it in .html."
            )
        page = render(*self._typed_values())
        try:
            with replacing(target) as file:
                file.write(page.encode())
        except OSError as error:
            raise InputError(
                f"Can't write {str(path)!r} ({error.strerror}); choose another place."
            ) from error
        return target

    def to_records(self) -> list[dict[str, Any]]:
        return candidate_records(self.to_dict())

    def __repr__(self) -> str:
        from foldwise.report.text import verdict

        return verdict(cast(Result, self.to_dict()))
