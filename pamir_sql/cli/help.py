"""The list of commands in `--help`: by topic, and with no line cut short."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from typer.core import TyperGroup


def by_topic(topics: Mapping[str, Sequence[ModuleType]]) -> type[TyperGroup]:
    """Each module has a Typer `app` with its commands."""

    class Commands(TyperGroup):
        def format_commands(self, ctx: Any, formatter: Any) -> None:
            width = max(map(len, self.commands))
            for topic, modules in topics.items():
                listed = [each for module in modules for each in module.app.registered_commands]
                names = [each.name or each.callback.__name__.replace("_", "-") for each in listed]
                with formatter.section(topic):
                    formatter.write_dl([(name.ljust(width), self._summary(name)) for name in names])

        def _summary(self, name: str) -> str:
            return (self.commands[name].help or "").split("\n\n")[0]

    return Commands
