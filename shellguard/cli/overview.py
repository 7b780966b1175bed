"""The list of commands in `--help`: by purpose, recovery first, and with no summary cut short."""

from typing import Any

from typer.core import TyperGroup

SECTIONS = {
    "Get something back": "undo summary find restore cat redo rollback",
    "Look at what happened": "log show diff ui",
    "Run under the guard": "run explain snapshot edit write",
    "Set up": "setup doctor install uninstall init shims completions",
    "Manage the history": "status pin unpin forget prune check clear export import",
    "For programs": "mcp hook inbox daemon",
}
_WHOLE_SENTENCE = 200


# The context and the formatter are click's in older typers, and private classes in newer ones.
class Overview(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        listed = " ".join(SECTIONS.values()).split()
        return listed + [name for name in self.commands if name not in listed]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(n.ljust(width), self.commands[n].get_short_help_str(_WHOLE_SENTENCE)) for n in names.split()]
                )
