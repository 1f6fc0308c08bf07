"""What a test score is not, where the test rows don't follow the roles or ask the folds' question."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foldwise import splitters
from foldwise.core.arrays import Floats
from foldwise.core.folds import Folds
from foldwise.core.notes import Note
from foldwise.geometry.points import some_of
from foldwise.maps.domain import read_domain
from foldwise.splitters.timeline import Timeline
from foldwise.store.seal import TEST, TRAIN, Seal
from foldwise.workflow.division import Division

_CLUSTERED_ROWS = 2_000  # enough to count a few clusters by
_ENOUGH_CLUSTERS = 10
_SHARED = {"groups": Note("test-shares-groups"), "time": Note("test-shares-time")}


def caveats_of(
    division: Division, folds: Folds, splitter: splitters.Splitter, domain: Floats | None
) -> list[Note]:
    """The caveats that go beside the score on this division's test rows."""
    seal = division.seal
    if seal is None or not division.counts["test"]:
        return []
    return [
        *(_SHARED[role] for role in _shared_roles(division, seal)),
        *_unknown_groups(division, seal),
        *_other_question(division, seal, folds, splitter, domain),
        *_few_clusters(division, seal, folds),
        *_copies_across(division, seal),
        *_unlike_forward(division, seal, splitter),
    ]


def _shared_roles(division: Division, seal: Seal) -> Iterator[str]:
    """The roles that the test rows should keep apart from the training rows, and don't."""
    training, test = division.dataset, division.test_table
    if test is None:
        yield from (
            role for role in seal.shared_roles if role != "groups" or training.data.known_groups is None
        )
        return
    if training.data.whole_groups is not None and test.group_labels is not None:
        assert training.group_labels is not None
        if not set(training.group_labels.tolist()).isdisjoint(test.group_labels.tolist()):
            yield "groups"
    before, after = training.data.time, test.data.time
    if (
        before is not None
        and after is not None
        and (before.dtype != after.dtype or before.max() >= after.min())
    ):
        yield "time"


def _unknown_groups(division: Division, seal: Seal) -> Iterator[Note]:
    """A draw leaves out the rows of groups that training lacks, but a column or a table may hold some."""
    if division.dataset.data.known_groups is None:
        return
    labels = division.dataset.group_labels
    assert labels is not None
    tested = labels[seal.sets == TEST] if division.test_table is None else division.test_table.group_labels
    known = set(labels[seal.sets == TRAIN].tolist())
    count = (
        division.counts["test"] if tested is None else sum(label not in known for label in tested.tolist())
    )
    if count:
        yield Note("test-groups-unknown", count=count)


def _other_question(
    division: Division, seal: Seal, folds: Folds, splitter: splitters.Splitter, domain: Floats | None
) -> Iterator[Note]:
    data = division.dataset.data
    plan = splitters.plan_draw(splitter, data, domain)
    if seal.column is not None or division.test_table is not None:
        # The user's own test rows are what they are, but nothing put blocks or a buffer around them.
        if plan is not None and plan.units is not None and plan.question.column is None:
            yield Note("test-rows-given", asked=plan.question)
        return
    drawn = seal.question
    if drawn is None:  # a seal that has no question went by the roles
        drawn = splitters.question_by_roles(data if seal.located else replace(data, coords=None), domain)
    if plan is not None:
        asked, agree = plan.question, plan.question.agrees_with(drawn)
    else:  # folds from elsewhere don't say whether they have a gap
        asked, agree = folds.question, replace(folds.question, gap=drawn.gap).agrees_with(drawn)
    if not agree:
        yield Note("test-other-question", drawn=drawn, asked=asked)
    elif plan is not None and asked.is_map and seal.region.has_other_domain(read_domain(plan.domain, data)):
        yield Note("test-other-domain")


def _few_clusters(division: Division, seal: Seal, folds: Folds) -> Iterator[Note]:
    """Test rows that are drawn as whole clusters count for little more than the number of those."""
    data = division.dataset.data
    drawn = division.test_table is None and seal.column is None
    if not (drawn and folds.details.get("clustered") and data.kind.all_observed):
        return
    from foldwise.splitters.spatial.sample import spatial_units  # it loads SciPy

    some = some_of(len(data), _CLUSTERED_ROWS)
    units = spatial_units(data.keep(()).with_columns().take(some))
    if 0 < (count := len(np.unique(units[seal.sets[some] == TEST]))) < _ENOUGH_CLUSTERS:
        yield Note("test-few-clusters", count=count)


def _copies_across(division: Division, seal: Seal) -> Iterator[Note]:
    """A draw keeps copies together, but a column or an older study may not have."""
    if division.test_table is not None or (copies := division.copies) is None:
        return
    if count := int(np.isin(copies[seal.sets == TEST], copies[seal.sets == TRAIN]).sum()):
        yield Note("test-rows-copied", count=count)


def _unlike_forward(division: Division, seal: Seal, splitter: splitters.Splitter) -> list[Note]:
    data, table = division.dataset.data, division.test_table
    if not isinstance(splitter, splitters.Forward) or data.time is None:
        return []
    time, sets = data.time, seal.sets
    if table is not None:
        if table.data.time is None or table.data.time.dtype != time.dtype:
            return []
        time = np.append(time, table.data.time)
        sets = np.append(sets, np.full(len(table), TEST))
    return splitter.unlike(Timeline.of(replace(data, time=time)), sets == TRAIN, sets == TEST)
