"""A resource that is not made of files takes one module and one line of the table."""

import os

import pytest

from shellguard import guard as calls
from shellguard.errors import NeedsApproval, NothingToDo, Refused
from shellguard.model.plan import Effect, Ref
from shellguard.operations import exporting, forget, importing, maintenance, repair
from shellguard.operations.selection import Selection
from shellguard.resources.table import RESOURCES
from shellguard.store.content.objects import blob_key
from shellguard.store.exchange.remote import Place
from tests.core.pantry import Pantry
from tests.support import bash

FULL = {"jam": b"plum jam", "tea": b"green tea", "salt": b"sea salt"}
RAIDED = {"tea": b"dust", "salt": b"sea salt", "crumbs": b"many"}


@pytest.fixture
def pantry(monkeypatch, saving_effects):
    """With the rule that a real kind has: `echo raid SHELF` is an effect on that shelf."""
    monkeypatch.setitem(RESOURCES, "pantry", service := Pantry())
    service.shelves["top"] = dict(FULL)
    plan_for = calls.plan_for

    def with_effect(request, settings):
        request, plan = plan_for(request, settings)
        effect = Effect("database", "raids a shelf", destructive=True, ref=Ref("pantry", request.work.text.split()[2]))
        return request, plan._replace(effects=(effect,))

    monkeypatch.setattr(calls, "plan_for", with_effect)
    return service


@pytest.fixture
def raid(pantry, guard):
    def run(leaving=RAIDED, also=""):
        begun = guard.begin(f"echo raid top ; {also}")
        pantry.shelves["top"] = dict(leaving)
        bash(also)
        return Selection(guard.finish(begun))

    return run


def results(report):
    return {entry.path.rpartition("#")[2]: entry.result for entry in report.paths}


def in_force(guard, selection):
    with guard.history() as context:
        return context.store.journal.get(selection.id).effects_in_force


def test_undo_and_redo(pantry, raid, guard):
    chosen = raid()
    report = guard.undo(chosen, effects=True)
    assert (report.exit_status, results(report)) == (0, {"jam": "restored", "tea": "restored", "crumbs": "removed"})
    assert pantry.shelves["top"] == FULL and not in_force(guard, chosen)
    assert guard.redo().exit_status == 0
    assert pantry.shelves["top"] == RAIDED and in_force(guard, chosen)
    guard.undo(chosen, effects=True)
    assert pantry.shelves["top"] == FULL


def test_it_is_written_only_when_asked(pantry, raid, guard, home):
    chosen = raid(also="touch made")
    report = guard.undo(chosen)
    assert [effect.saved for effect in report.effects] == [True] and not (home / "made").exists()
    assert results(guard.undo(chosen, effects=True, dry_run=True))["jam"] == "restored"
    assert pantry.shelves["top"] == RAIDED
    assert guard.undo(chosen, effects=True).exit_status == 0
    assert pantry.shelves["top"] == FULL


def test_later_writes_stay_unless_all_is_asked_and_then_redo_has_them(pantry, raid, guard):
    chosen = raid()
    pantry.shelves["top"] |= {"tea": b"mine", "salt": b"rock salt"}
    report = guard.undo(chosen, effects=True)
    assert (report.exit_status, results(report)["tea"]) == (3, "kept") and in_force(guard, chosen)
    assert pantry.shelves["top"] == FULL | {"tea": b"mine", "salt": b"rock salt"}
    guard.undo(chosen, effects=True, all=True)
    assert pantry.shelves["top"] == FULL | {"salt": b"rock salt"}
    guard.redo()
    assert pantry.shelves["top"]["tea"] == b"mine"


def test_a_rollback_goes_through_several_commands(pantry, raid, guard):
    first = raid()
    raid({"tea": b"nothing"})
    assert guard.rollback(first.id, effects=True).exit_status == 0
    assert pantry.shelves["top"] == FULL


def test_a_service_that_cannot_be_read_is_named_and_stays_done(pantry, guard):
    begun = guard.begin("echo raid bottom")
    assert "not saved: the pantry bottom (there is no such shelf)" in begun.warnings
    report = guard.undo(Selection(guard.finish(begun)), effects=True)
    assert [effect.saved for effect in report.effects] == [False]


def test_a_write_that_fails_can_be_tried_again(pantry, raid, guard):
    chosen, pantry.is_locked = raid(), True
    report = guard.undo(chosen, effects=True)
    assert (report.id, [entry.reason for entry in report.paths]) == (None, ["it is locked"]) and report.effects
    pantry.is_locked = False
    assert guard.undo(chosen, effects=True).exit_status == 0
    assert pantry.shelves["top"] == FULL


def test_an_undo_that_is_cut_off_is_finished_later(pantry, raid, guard, monkeypatch):
    chosen = raid()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(pantry, "write", lambda visit, steps: pantry.shelves["top"].pop("crumbs") and 1 / 0)
        guard.undo(chosen, effects=True)
    assert not in_force(guard, chosen)
    assert pantry.shelves["top"] == FULL


def test_prune_keeps_it_check_verifies_it_and_forget_purges_it(pantry, raid, guard):
    chosen, key = raid(), blob_key(FULL["jam"])
    with guard.history() as context:
        maintenance.prune(context)
        assert repair.check(context).is_sound and context.store.objects.has(key)
        assert not context.store.objects.has(blob_key(FULL["salt"]))
        forget.forget_checkpoint(context, chosen.id)
        assert not context.store.objects.has(key)


def test_a_lost_copy_is_found_by_check_and_never_written(pantry, raid, guard):
    chosen = raid()
    bash('rm -rf "$SHELLGUARD_HOME"/store/objects/{??,pack/*}')
    with guard.history() as context:
        assert "pantry:top#jam" in repair.check(context).affected[chosen.id]
    assert results(guard.undo(chosen, effects=True))["tea"] == "unsaved"
    assert pantry.shelves["top"]["tea"] == b"dust"


def test_it_travels_with_an_export(pantry, raid, guard, home, monkeypatch):
    chosen, place = raid(), Place("bundle", f"{os.environ['TMPDIR']}/history.bundle")
    with guard.history() as context:
        exporting.export_checkpoints(context, place, str(home), [chosen.id])
    monkeypatch.setenv("SHELLGUARD_HOME", f"{os.environ['TMPDIR']}/other")
    with guard.history() as context:
        [(_, imported)] = importing.import_checkpoints(context, place, str(home)).added
    assert guard.undo(Selection(imported.id), effects=True).exit_status == 0
    assert pantry.shelves["top"] == FULL


def test_what_is_saved_is_not_warned_of_and_a_bare_undo_names_the_way(pantry, guard):
    begun = guard.begin("echo raid top")
    pantry.shelves["top"] = dict(RAIDED)
    guard.finish(begun)
    assert not begun.warnings
    with pytest.raises(NothingToDo) as stop:
        guard.undo()
    assert stop.value.hints[0].endswith("shellguard undo --effects")
    assert guard.undo(effects=True).exit_status == 0
    assert pantry.shelves["top"] == FULL


def test_an_effect_that_lost_nothing_is_not_destructive_and_can_still_be_taken_back(pantry, raid, guard):
    chosen = raid(FULL | {"rice": b"more"})
    assert [(effect.destructive, effect.saved) for effect in in_force(guard, chosen)] == [(False, True)]
    raid(pantry.shelves["top"])
    assert [checkpoint.id for checkpoint in guard.undo(effects=True).undid] == [chosen.id]
    assert pantry.shelves["top"] == FULL


def test_with_company_only_what_is_gone_comes_back_unasked(pantry, raid, guard, monkeypatch):
    monkeypatch.setattr(pantry, "had_company", lambda *_: True)
    raid()
    assert results(guard.undo(effects=True)) == {"jam": "restored", "tea": "kept", "crumbs": "kept"}
    assert guard.undo(effects=True, inferred=True).exit_status == 0
    assert pantry.shelves["top"] == FULL


@pytest.mark.parametrize(("answer", "error"), [("ask", NeedsApproval), ("refuse", Refused)])
def test_on_loss_stops_only_what_is_not_saved(pantry, guard, monkeypatch, answer, error):
    monkeypatch.setenv("SHELLGUARD_ON_LOSS", answer)
    guard.finish(guard.begin("echo raid top"))
    with pytest.raises(Refused, match=r"raids a shelf.*there is no such shelf") as stop:
        guard.begin("echo raid bottom")
    assert stop.type is error
