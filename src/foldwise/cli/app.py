"""The command line, and what each kind of ending prints and returns."""

import gc
import io
import os
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from foldwise.cli.areas import areas
from foldwise.cli.effects import effects
from foldwise.cli.forecast import forecast
from foldwise.cli.held_out import held_out
from foldwise.cli.predict import predict
from foldwise.cli.report import report
from foldwise.cli.score import score
from foldwise.cli.select import select
from foldwise.cli.split import split
from foldwise.cli.test import test
from foldwise.core.errors import FoldwiseError
from foldwise.core.printable import plain
from foldwise.core.shell import quoted
from foldwise.report.drawing import drawing_aside

INTERRUPTED, PIPE_CLOSED = 130, 141

app = App(
    name="foldwise",
    help="Which model should I use, and how well will it really do on new data?",
    help_format="plaintext",
    default_parameter=Parameter(negative_bool=(), negative_iterable=(), negative_none=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

_COMMANDS: list[Callable[..., None]] = [
    select,
    test,
    predict,
    forecast,
    areas,
    score,
    effects,
    held_out,
    report,
    split,
]
for position, command in enumerate(_COMMANDS):
    app.command(command, sort_key=position)


def run(arguments: Sequence[str], *, is_whole_process: bool = False) -> int:
    """Run one command, and return its exit code. A process that only runs it has no plotting loaded yet."""
    try:
        action, bound, unparsed = app.parse_args(list(arguments), print_error=False, exit_on_error=False)
        extra = {"command": " ".join(["foldwise", *map(quoted, arguments)])} if "command" in unparsed else {}
        draws_aside = is_whole_process and action is select
        with drawing_aside(bound.arguments.get("jobs", -1) if draws_aside else 1):
            action(*bound.args, **bound.kwargs, **extra)
    except CycloptsError as error:
        return _refuse(f"{str(error).rstrip('.')}. See foldwise --help.", 2)
    except FoldwiseError as error:
        return _refuse(str(error), error.exit_code)
    except KeyboardInterrupt:
        resuming = " Finished fits are kept, so the same command will carry on."
        return _refuse("Stopped." + (resuming if "select" in arguments[:1] else ""), INTERRUPTED)
    except MemoryError:
        return _refuse("Out of memory; use fewer rows, columns, candidates or jobs.", 2)
    return 0


def main() -> None:
    # Collecting the libraries' many small objects, while they load and at exit, took a fifth of a short run.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        code = run(sys.argv[1:], is_whole_process=True)
    except BrokenPipeError:  # as after `| head`; Python would try to write the rest again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = PIPE_CLOSED
    gc.freeze()
    sys.exit(code)


def _refuse(message: str, code: int) -> int:
    print("foldwise:", plain(" ".join(message.splitlines())), file=sys.stderr)
    return code
