"""The command group, and what all commands share: errors, ``--json`` and ``--cfg-options``."""

import importlib.util
import json
import os
import signal
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from typing import Any

import click

import actiontk
from actiontk.console import show_messages
from actiontk.errors import ActionTKError
from actiontk.models.allocator import reuse_freed_memory
from actiontk.runs.notes import collect_notes

_OVERRIDES = "--cfg-options"


@dataclass(frozen=True)
class Output:
    """A command's result, for programs and for people."""

    value: Any
    text: str
    failed: bool = False  # Part of the work failed, so the exit status is 1.


class Command(click.Command):
    """Returns an ``Output``, or yields several. Whatever else it prints goes to standard error."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON."),
            click.Option(["--debug"], is_flag=True, help="Show the traceback of an error."),
        ]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let one ``--cfg-options`` take several ``KEY=VALUE`` pairs, as in MMAction2."""
        expanded: list[str] = []
        for arg in args:
            if expanded[-2:-1] == [_OVERRIDES] and "=" in arg and not arg.startswith("-"):
                expanded.append(_OVERRIDES)
            expanded.append(arg)
        return super().parse_args(ctx, expanded)

    def invoke(self, ctx: click.Context) -> None:
        """Run the command, print its result, and turn a user's mistake into a plain message."""
        shared = ctx.find_root().params
        as_json, debug = ctx.params.pop("as_json"), ctx.params.pop("debug") or shared.get("debug")
        outputs = self._outputs(ctx, shared.get("modules", ()))
        failed = False
        try:
            with closing(outputs):
                while output := _next_output(outputs):
                    click.echo(json.dumps(output.value) if as_json else output.text)
                    failed |= output.failed
        except ActionTKError as error:
            if debug:
                raise
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            if debug or importlib.util.find_spec("torch"):
                raise
            raise click.ClickException(
                f"{ctx.info_name} needs {error.name}, which an installation for bundles lacks."
                " For the whole toolkit, run in a checkout: pip install ."
            ) from error
        except KeyboardInterrupt:
            ctx.exit(130)
        if failed:
            ctx.exit(1)

    def _outputs(self, ctx: click.Context, modules: Sequence[str]) -> Generator[Output, None, None]:
        _import_all(modules)
        with collect_notes() as notes:
            result: Output | Iterator[Output] = super().invoke(ctx)
        if not isinstance(result, Output):
            yield from result
        elif notes and isinstance(result.value, dict) and "notes" not in result.value:
            yield replace(result, value=result.value | {"notes": list(notes)})
        else:
            yield result


def _next_output(outputs: Iterator[Output]) -> Output | None:
    with _printing_to_stderr(), show_messages(always=True):
        return next(outputs, None)


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Redirect Python's output, and that of native libraries such as NCCL and of child processes."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


class Group(click.Group):
    """A group whose commands are all of the kind above."""

    command_class = Command


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(actiontk.__version__, prog_name="actiontk")
@click.option("--debug", is_flag=True, help="Show the traceback of an error.")
@click.option(
    "--import", "modules", multiple=True, metavar="MODULE", help="Import a module that registers components."
)
@click.pass_context
def main(ctx: click.Context, debug: bool, modules: Sequence[str]) -> None:
    """Train, test and fuse action recognition models for video and skeletons."""
    # A scheduler's SIGTERM stops a run as tidily as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, previous))
    # As with `python -m`, custom_imports finds modules in the current folder.
    # It goes last, so that none of them shadows a library.
    sys.path.append(os.getcwd())
    reuse_freed_memory()


def cfg_options(command: Callable[..., Output]) -> Callable[..., Output]:
    """Add ``--cfg-options KEY=VALUE ...``."""
    return click.option(
        _OVERRIDES,
        multiple=True,
        metavar="KEY=VALUE ...",
        callback=_parse_overrides,
        help="Override config values, such as model.backbone.width=32.",
    )(command)


def split_pair(text: str) -> tuple[str, str]:
    """Divide ``KEY=VALUE``."""
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise click.BadParameter(f"{text!r} is not of the form KEY=VALUE.")
    return key, value


def _parse_overrides(ctx: click.Context, param: click.Parameter, pairs: Sequence[str]) -> dict[str, Any]:
    from actiontk.config.literals import parse_value

    return {key: parse_value(value) for key, value in map(split_pair, pairs)}


def _import_all(modules: Sequence[str]) -> None:
    if modules:
        from actiontk.config.experiment import import_module

        for module in modules:
            import_module(module)
