"""What -h prints: the commands in groups, whole descriptions, and examples to paste."""

import inspect
import re
import sys
import textwrap
from itertools import groupby
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

from pipeline.terminal import painted

_NAME_WIDTH = 17
# Typer spells out each number's range, as [x>=1]. The error for a wrong number says it, and that is enough.
_RANGE = re.compile(r" +\[[-\d.<=]*x[\d.<>=]+\]|; [-\d.<=]*x[\d.<>=]+(?=\])")


class Command(TyperCommand):
    """Its docstring is a description, and then examples: one a line, after a line that holds only \\b."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*map(_placeholder, self._arguments()), "[OPTIONS]"]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(self._parts()[0])
        _heading(formatter, "Examples")
        for example in self.examples():
            formatter.write(_example(example, 2, formatter.width))
        if self._arguments():
            _heading(formatter, "Arguments")
            _definitions(formatter, [(_placeholder(argument), argument.help or "") for argument in self._arguments()])
        _options(self, ctx, formatter)

    def examples(self) -> list[str]:
        return self._parts()[2].strip().splitlines()

    def _parts(self) -> tuple[str, str, str]:
        return inspect.cleandoc(self.help or "").partition("\b")

    def _arguments(self) -> list[TyperArgument]:
        return [parameter for parameter in self.params if isinstance(parameter, TyperArgument)]


class Commands(TyperGroup):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["COMMAND", "[OPTIONS]"]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(self.help)
        commands = [command for command in self.commands.values() if isinstance(command, Command)]
        for title, group in groupby(commands, lambda command: command.rich_help_panel):
            _heading(formatter, str(title))
            for command in group:
                name = str(command.name)
                lines = textwrap.wrap(command.short_help or "", formatter.width - _NAME_WIDTH)
                padding = " " * (_NAME_WIDTH - 2 - len(name))
                summary = ("\n" + " " * _NAME_WIDTH).join(lines)
                formatter.write(f"  {painted(name, 'cyan', sys.stdout)}{padding}{summary}\n")
                example = next(line for line in command.examples() if line.startswith(f"piplake {name}"))
                formatter.write(_example(example, _NAME_WIDTH, formatter.width))
        _options(self, ctx, formatter)
        formatter.write_paragraph()
        formatter.write_text("piplake COMMAND -h shows a command's options, and more examples.")


def _heading(formatter: Any, title: str) -> None:
    formatter.write(f"\n{painted(title + ':', 'bold', sys.stdout)}\n")


def _options(command: Command | Commands, ctx: Any, formatter: Any) -> None:
    options = [parameter for parameter in command.get_params(ctx) if not isinstance(parameter, TyperArgument)]
    records = filter(None, (option.get_help_record(ctx) for option in options))
    _heading(formatter, "Options")
    _definitions(formatter, [(name, _RANGE.sub("", text)) for name, text in records])


def _definitions(formatter: Any, rows: list[tuple[str, str]]) -> None:
    with formatter.indentation():
        formatter.write_dl([(painted(name, "cyan", sys.stdout), text) for name, text in rows], col_max=22)


def _placeholder(argument: TyperArgument) -> str:
    name = str(argument.metavar).strip("[].") + "..." * (argument.nargs != 1)
    return name if argument.required else f"[{name}]"


def _example(command: str, indent: int, width: int) -> str:
    """A long one goes on after a backslash, so that it can still be pasted. An option stays with its value."""
    if command.endswith(":"):
        return textwrap.fill(command, width, initial_indent=" " * indent, subsequent_indent=" " * indent) + "\n"
    first, *pieces = re.findall(r"""\|.*|(?:--[\w-]+ (?!-))?(?:'[^']*'|"[^"]*"|\S)+""", command)
    lines = [" " * indent + first]
    for place, piece in enumerate(pieces, 1):
        if len(f"{lines[-1]} {piece}") + 2 * (place < len(pieces)) > width:
            lines[-1] += " \\"
            lines.append(" " * (indent + 1))
        lines[-1] += f" {piece}"
    return painted("\n".join(lines), "dim", sys.stdout) + "\n"
