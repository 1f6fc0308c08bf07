"""The words of notes on the test set, and of the caveats that say what its score is not."""

from collections.abc import Callable

from foldwise.core.errors import counted, listing

_DIFFERENT = ", so the test score and the estimate answer different questions."

WORDING: dict[str, Callable[..., str]] = {
    "test-size-kept": lambda share: (
        f"The study keeps the test rows that it sealed ({share:.0%}), whatever size is asked for now."
    ),
    "test-rows-gone": lambda count: f"{count:,} of the sealed test rows are no longer in the table.",
    "copies-of-test-table": lambda count: (
        f"Left out {counted(count, 'training row')} that the test table has too."
    ),
    "in-test-table": lambda statement: f"From the test table, {statement[0].lower()}{statement[1:]}",
    "opened-elsewhere": lambda studies: (
        f"These test rows have also been opened by {listing(studies)}, in the same folder."
    ),
    "tested-selection-kept": lambda name: (
        f"The study keeps its tested selection, {name}, for reports and predictions, until you test this one "
        "or replace it (--replace, or study.save(selection))."
    ),
    "test-shares-groups": lambda: (
        "Some groups have both training and test rows, so the test score is not one for new groups."
    ),
    "test-shares-time": lambda: (
        "The test rows are not all later than the others, so the test score is not a forecast's."
    ),
    "test-groups-unknown": lambda count: (
        f"No training row has the group of {counted(count, 'test row')}, so the test score is not one for "
        "the same groups."
    ),
    "test-few-clusters": lambda count: (
        f"The test rows lie in only {counted(count, 'spatial cluster')}, so their score and the share that "
        "the prediction intervals held may be far from those of the whole map."
    ),
    "test-rows-copied": lambda count: (
        f"The training rows hold exact copies of {counted(count, 'test row')}, which flatters the test score."
    ),
    "test-rows-given": lambda asked: (
        f"The folds ask about {asked.in_words(settings=True)}, but the test rows were given and not drawn "
        "that way, so the test score and the estimate may answer different questions."
    ),
    "test-other-question": lambda drawn, asked: (
        f"The test rows were drawn to ask about {drawn.in_words(settings=True)}, but the folds ask about "
        f"{asked.in_words(settings=True)}{_DIFFERENT}"
    ),
    "test-other-domain": lambda: (
        f"The test rows were matched to another domain than the folds are{_DIFFERENT}"
    ),
    "test-other-window": lambda window, since: (
        f"The folds train on a window of {window}, but the tested model is fitted to every training row "
        f"since {since}{_DIFFERENT}"
    ),
    "test-other-horizon": lambda horizon, span: (
        f"The folds look ahead by a horizon of {horizon}, but the test rows run from {span}{_DIFFERENT}"
    ),
}
