"""The list of commands, and how each of them ends when something goes wrong."""

import io
import os
import signal
import sys
from typing import Annotated, Any, NoReturn, cast

import typer
from typer.core import TyperGroup

from kinetrace._version import __version__
from kinetrace.cli import demo, evaluate, extract, info, predict, scan, show, track, train
from kinetrace.cli.terminal import FAILED, warn, without_passwords
from kinetrace.errors import KinetraceError

_INTERRUPTED = 130
_PIPE_CLOSED = 141
_TERMINATED = 143
# Typer does not export it.
_UsageError = cast(type[typer.BadParameter], typer.BadParameter.__base__)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> None:
        try:
            super().invoke(ctx)
        except _UsageError as error:
            error.message = without_passwords(error.message)
            raise
        except KinetraceError as error:
            _fail(str(error))
        except BrokenPipeError:
            _fail("the output was closed before the end", _PIPE_CLOSED)
        except OSError as error:
            cause = error.strerror or str(error)
            _fail(f"{error.filename}: {cause}" if error.filename else cause)
        except MemoryError:
            _fail("out of memory; try fewer --jobs or shorter clips")
        except KeyboardInterrupt:
            _fail("interrupted", _INTERRUPTED)


def _fail(message: str, status: int = FAILED) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # or Python would try again at exit, and print a second error
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    warn(f"error: {message}")
    raise typer.Exit(status)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"kinetrace {__version__}")
        raise typer.Exit


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Recognise human actions in video from motion, on a plain CPU."""


app.command()(demo.demo)
app.command()(train.train)
app.command()(predict.predict)
app.command()(scan.scan)
app.command()(track.track)
app.command()(evaluate.evaluate)
app.command()(extract.extract)
app.command()(show.show)
app.command()(info.info)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Unwinding, as for Ctrl-C, stops the workers and removes unfinished files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    app(prog_name="kinetrace")
