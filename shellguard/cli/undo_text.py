"""What a restore asks and says. It does without typer, so that the resident process can say it too."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from shellguard.analysis.policy import describe_effect
from shellguard.cli.screen import Screen
from shellguard.errors import NothingToDo
from shellguard.model.phrases.restoring import OPEN_FOR_WRITING
from shellguard.operations.meant import OnlyEffects, as_typed
from shellguard.operations.report import Report
from shellguard.operations.selection import Selection
from shellguard.operations.undo import needs_preview
from shellguard.operations.wording import headline, rows
from shellguard.resources.context import Context
from shellguard.resources.files.verdicts import Options
from shellguard.system.text import count, printable, quoted, relative

_COLOURS = {"restored": "green", "merged": "green", "removed": "cyan", "unchanged": "dim", "note": "dim"}
_ASKED_ONE_BY_ONE = 5

Restore = Callable[[Options], Report]
Confirm = Callable[[str], bool]


class Dialogue(NamedTuple):
    screen: Screen
    cwd: str
    # The words after `shellguard`.
    typed: Sequence[str]
    say: Callable[[str], None]
    # None if nobody is there to answer. Every question comes before the first change.
    confirm: Confirm | None

    def carry_out(self, context: Context, restore: Restore, options: Options, selection: Selection) -> Report:
        """On a terminal, look first, and ask where the user may be surprised."""
        if options.dry_run or (confirm := self.confirm) is None:
            return restore(options)
        options, preview = self._offer_effects(confirm, restore, options, has_paths=bool(selection.paths))
        is_chosen = selection.id is not None or selection.has_labels
        if not selection.ids and needs_preview(context, preview, is_chosen=is_chosen):
            self._tell(preview, brief=True)
            if not confirm("Go ahead?"):
                raise NothingToDo("nothing was changed")
        unsure = [entry.path for entry in preview.paths if entry.remedy == "inferred" and not entry.service]
        return restore(self._offer_unsure(confirm, unsure, options) if unsure else options)

    def _offer_unsure(self, confirm: Confirm, unsure: list[str], options: Options) -> Options:
        names = [printable(relative(path, self.cwd)) for path in unsure]
        self.say("These changed while the command ran, but you or another program may have done it:")
        if len(unsure) > _ASKED_ONE_BY_ONE:
            self._list([*names[:30], *["…"] * bool(names[30:])])
            return options._replace(inferred=confirm(f"Take back all {len(unsure):,}?"))
        approved = (path for path, name in zip(unsure, names, strict=True) if confirm(f"  Take back {name}?"))
        return options._replace(approved=frozenset(approved))

    def _offer_effects(
        self, confirm: Confirm, restore: Restore, options: Options, *, has_paths: bool
    ) -> tuple[Options, Report]:
        """The options as the user wants them, and a preview with those."""
        try:
            preview = restore(options._replace(dry_run=True))
            saved = [] if has_paths else preview.saved_effects
        except OnlyEffects as stop:
            preview, saved = None, stop.effects
        if saved and not options.effects:
            self.say("This changed more than files, and what it changed was saved first:")
            self._list(list(dict.fromkeys(map(describe_effect, saved))))
            if confirm("Take that back too?" if preview else "Take that back?"):
                options, preview = options._replace(effects=True), None
        return options, preview or restore(options._replace(dry_run=True))

    def _list(self, texts: list[str]) -> None:
        self.say("\n".join(f"  {text}" for text in texts))

    def _tell(self, report: Report, *, brief: bool = False) -> None:
        self.say("\n".join(headline(report)))
        lines = rows(report, self.cwd, brief=brief)
        width = max((len(label) for label, _ in lines), default=0)
        for label, text in lines:
            self.say(f"  {self.screen.paint(label.ljust(width), _COLOURS.get(label, 'yellow'))}  {text}")

    def conclude(self, report: Report, again: list[str] | None) -> None:
        """`again` is the command that repeats this restore, if that is not the one that was typed."""
        self._tell(report)
        for remedy, purpose in (("inferred", "To take back what is unsure too"), ("all", "To overwrite what was kept")):
            reasons = [
                entry.remark.phrase for entry in report.told_shortfalls if entry.remark and entry.remedy == remedy
            ]
            if reasons and all(reason is OPEN_FOR_WRITING for reason in reasons):
                self.say(f"To finish ({count(len(reasons), 'path')}), stop that program, then: {self._repeat(again)}")
            elif reasons:
                first = ", stop that program, then" if OPEN_FOR_WRITING in reasons else ""
                self.say(f"{purpose} ({count(len(reasons), 'path')}){first}: {self._repeat(again)} --{remedy}")
        if report.saved_effects:
            whole = ["undo", str(report.tried[0].checkpoint.id)] if len(report.tried) == 1 else None
            self.say(f"To take back the rest, which was saved: {self._repeat(whole)} --effects")
        if report.id is not None and report.has_acted:
            self.say(f"To take this back: shellguard {'redo' if report.kind == 'undo' else f'undo {report.id}'}")

    def _repeat(self, again: list[str] | None) -> str:
        words = again or [word for word in self.typed if word not in ("--dry-run", "--no-merge", "--inferred")]
        return " ".join(map(quoted, ["shellguard", *words]))


def by_id(report: Report, selection: Selection, cwd: str) -> list[str] | None:
    """The command that tries the same checkpoint again, where there is one. It spares what has just been merged."""
    if len(report.tried) != 1:
        return None
    paths = list(selection.paths)
    if any(entry.service for entry in report.paths):
        paths = ["--effects"]
    elif any(entry.result == "merged" for entry in report.paths):
        paths = [as_typed(entry.path, cwd) for entry in report.paths if entry.remedy]
    return ["undo", str(report.tried[0].checkpoint.id), *paths]
