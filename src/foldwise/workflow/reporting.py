"""A selection's result as its study stands now, and the pages that the study keeps up to date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

from foldwise import findings
from foldwise.core.atomic_writes import replacing
from foldwise.core.errors import InputError
from foldwise.core.notes import Note
from foldwise.inference.agreement import estimate_holds
from foldwise.report.notes import worded
from foldwise.results.evidence import Evidence
from foldwise.results.result import Result
from foldwise.store.analysed import Analysed
from foldwise.store.folder import REPORT, UNTESTED_REPORT
from foldwise.store.record import StudyRecord


def current_result(record: StudyRecord, analysed: Analysed) -> Result:
    """The selection's result, with any test of it and the number of times that the test set was opened."""
    recorded, opened = record.recorded_test(analysed), record.opened
    result: Result = {**analysed.result, "test": None, "further": None, "opened": opened}
    if recorded is not None:
        holds = estimate_holds(recorded["result"], analysed.result)
        result["test"] = {**recorded["result"], "holds": holds, "opened": opened}
        result["further"] = record.recorded_further(analysed)
    result = deepcopy(result)
    raised = [*findings.after_test(result), *findings.on_further_rows(result)]
    result["findings"] += [finding.to_dict() for finding in raised]
    if others := record.openings_elsewhere:
        result["notes"].append(worded(Note("opened-elsewhere", studies=list(others))))
    return result


def current_evidence(record: StudyRecord, analysed: Analysed) -> Evidence:
    """The numbers that the selection's plots are drawn from, with those of any test of it."""
    test = record.recorded_test(analysed)
    return {**analysed.evidence(), "test": test and test["evidence"]}


def write_report(result: Result, evidence: Evidence, path: str | os.PathLike[str]) -> Path:
    from foldwise.report import page

    target = Path(path).expanduser()
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"The report is a web page, but {str(path)!r} is not named like one; end it in .html."
        )
    content = page.render(result, evidence).encode()
    try:
        with replacing(target) as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"Can't write {str(path)!r} ({error.strerror}); choose another place.") from error
    return target


@contextmanager
def updating(record: StudyRecord) -> Iterator[None]:
    """Hold the study's lock, and then write its reports. Nested, it writes them once, at the very end."""
    is_outermost = not record.is_locked
    with record.locked():
        yield
        if is_outermost and record.folder is not None:
            for name, analysed in ((REPORT, record.selection), (UNTESTED_REPORT, record.untested)):
                path = record.folder.path / name
                if analysed is None:
                    path.unlink(missing_ok=True)
                else:
                    write_report(current_result(record, analysed), current_evidence(record, analysed), path)
