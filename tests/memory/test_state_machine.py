"""A store against a plain model of it, through any order of writes, deletions and reopening."""

import io
import itertools
import shutil
import tempfile
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from harkback import ConflictError, NotFoundError
from harkback.memory.maintenance.copy import copy_store
from tests.support.stores import erase, exported, left_on_disk, reopen

SESSIONS = st.sampled_from(["a", "a/x", "a2"])
KEYS = st.sampled_from(["k", "k/2"])
PICK = st.integers(0, 1000)
HOUR = 3600 * 10**9


@dataclass
class Version:
    word: str
    start: datetime
    end: datetime | None = None
    active: bool = True


@dataclass
class Entry:
    session: str
    kind: str
    key: str | None
    versions: list[Version] = field(default_factory=list)
    forgotten: bool = False

    def word_at(self, moment):
        for version in [] if self.forgotten else self.versions:
            open_then = version.end is None or (moment is not None and moment < version.end)
            if open_then and version.active and (moment is None or version.start <= moment):
                return version.word
        return None


def under(prefix, session):
    return f"{session}/".startswith(f"{prefix}/")


class StoreAgainstModel(RuleBasedStateMachine):
    """Every version says `common` and a word of its own. A mark follows each write, and stands
    for its time in the model, so the model never reads the store's own idea of it."""

    steps = new_url = None

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.location = self.new_url() if self.new_url else self.root / "0"
        self.wall = 1_700_000_000 * 10**9
        self.clock = mock.patch("harkback.storage.tables.spaces.time", time_ns=lambda: self.wall)
        self.clock.start()
        self.store = reopen(self.location)
        self.entries, self.erased_words = {}, set()
        self.marks = [self.store.mark()]
        self.numbers = itertools.count(1)

    def teardown(self):
        try:
            assert self.store.check().problems == []
            assert left_on_disk(self.location, *self.erased_words) == []
        finally:
            self.clock.stop()
            self.store.close()
            shutil.rmtree(self.root)

    def new_word(self):
        return f"zq{next(self.numbers)}x"

    def wrote(self, id, session, kind, key, word, active=True):
        self.marks.append(now := self.store.mark())
        for other_id, other in self.entries.items():
            same_key = key and (other.session, other.kind, other.key) == (session, kind, key)
            if (other_id == id or same_key) and other.versions[-1].end is None:
                assert (other_id == id) != other.forgotten
                other.versions[-1].end = now
        entry = self.entries.setdefault(id, Entry(session, kind, key))
        entry.versions.append(Version(word, now, active=active))

    def live(self, kind):
        return [
            id
            for id, entry in self.entries.items()
            if entry.kind == kind and not entry.forgotten and entry.versions[-1].end is None
        ]

    def aim(self, by_id, pick, prefix):
        if by_id and self.entries:
            id = list(self.entries)[pick % len(self.entries)]
            return {"id": id}, [id]
        return {"prefix": prefix}, [i for i, e in self.entries.items() if under(prefix, e.session)]

    @rule(session=SESSIONS, defer=st.booleans())
    def add(self, session, defer):
        word = self.new_word()
        message = self.store.session(session).add(f"common {word}", defer=defer)
        self.wrote(message.id, session, "message", None, word)

    @rule(session=SESSIONS, key=st.none() | KEYS)
    def remember(self, session, key):
        word = self.new_word()
        memory = self.store.remember(f"common {word}", session=session, key=key)
        self.wrote(memory.id, session, "memory", key, word)

    @rule(session=SESSIONS, path=KEYS)
    def write_file(self, session, path):
        word, files = self.new_word(), self.store.session(session).files
        files.write(path, f"common {word}")
        self.wrote(files.get(path).id, session, "file", path, word)

    @precondition(lambda self: self.live("file"))
    @rule(pick=PICK)
    def edit_file(self, pick):
        id = self.live("file")[pick % len(self.live("file"))]
        entry, word = self.entries[id], self.new_word()
        self.store.session(entry.session).files.edit(entry.key, entry.versions[-1].word, word)
        self.wrote(id, entry.session, "file", entry.key, word)
        self.steps["edit"] += 1

    @precondition(lambda self: self.live("memory"))
    @rule(pick=PICK, deactivate=st.booleans())
    def change_memory(self, pick, deactivate):
        id = self.live("memory")[pick % len(self.live("memory"))]
        entry, word = self.entries[id], self.new_word()
        if deactivate and entry.versions[-1].active:
            self.store.memories.deactivate(id)
            self.wrote(id, entry.session, "memory", entry.key, entry.versions[-1].word, False)
        else:
            self.store.memories.update(id, text=f"common {word}", expires_at=None)
            self.wrote(id, entry.session, "memory", entry.key, word)

    @rule(by_id=st.booleans(), pick=PICK, prefix=SESSIONS, hide=st.booleans())
    def forget_or_restore(self, by_id, pick, prefix, hide):
        target, ids = self.aim(by_id, pick, prefix)
        changing = {id for id in ids if self.entries[id].forgotten != hide}
        act = self.store.forget if hide else self.store.restore
        assert set(act(**target, dry_run=True).ids) == changing == set(act(**target).ids)
        for id in ids:
            self.entries[id].forgotten = hide
        self.steps["forget" if hide else "restore"] += bool(changing)

    @rule(by_id=st.booleans(), pick=PICK, prefix=SESSIONS)
    def erase(self, by_id, pick, prefix):
        target, ids = self.aim(by_id, pick, prefix)
        plan = self.store.plan_erase(**target)
        assert set(plan.ids) == set(ids)
        assert self.store.erase(plan.token).complete
        for id in ids:
            self.erased_words |= {version.word for version in self.entries.pop(id).versions}
            with pytest.raises(NotFoundError):
                self.store.history(id)
        if ids:
            self.steps["erase"] += 1
            with pytest.raises(ConflictError):
                self.store.erase(plan.token)

    @rule(pick=PICK)
    def erase_old_versions(self, pick):
        before = self.marks[pick % len(self.marks)]
        erased = erase(self.store, old_versions=True, before=before).versions
        for id, entry in list(self.entries.items()):
            kept = [v for v in entry.versions if v.end is None or v.end > before]
            self.erased_words |= {v.word for v in entry.versions} - {v.word for v in kept}
            self.steps["old"] += len(kept) < len(entry.versions)
            erased -= len(entry.versions) - len(kept)
            entry.versions = kept
            if not kept:
                del self.entries[id]
        assert erased == 0

    @rule(hours=st.integers(-3, 3))
    def step_the_clock(self, hours):
        self.wall += hours * HOUR

    @rule(how=st.sampled_from(["reopen", "backup", "export", "copy"]), large=st.booleans())
    def reopen(self, how, large):
        old, text = self.store, exported(self.store)
        if how != "reopen":
            as_url = self.new_url and how != "backup"
            self.location = self.new_url() if as_url else self.root / str(next(self.numbers))
        if how == "copy":
            copy_store(old.location, self.location)
        if how == "backup":
            old.backup(self.location)
        old.close()
        self.store = reopen(self.location, index="lancedb" if large else "auto")
        if how == "export":
            # An export does not carry marks, so a new store may only follow them by its clock.
            self.wall = max(self.wall, int(self.marks[-1].timestamp() + 1) * 10**9)
            self.store.import_(io.StringIO(text))
        assert exported(self.store) == text

    @rule(pick=PICK, prefix=SESSIONS)
    def read_the_past(self, pick, prefix):
        self.agree(self.marks[pick % len(self.marks)], prefix)

    @invariant()
    def the_present_agrees(self):
        self.agree(None, "a")

    def agree(self, as_of, prefix):
        expected = {
            id: f"common {word}"
            for id, entry in self.entries.items()
            if under(prefix, entry.session) and (word := entry.word_at(as_of))
        }
        listed = self.store.records(prefix=prefix, as_of=as_of, limit=None)
        recalled = self.store.recall("common", prefix=prefix, as_of=as_of, k=100)
        for found in (listed, recalled):
            assert sorted((one.id, one.text) for one in found) == sorted(expected.items())
        own = [(id, self.entries[id]) for id in expected if self.entries[id].session == prefix]
        chat = self.store.session(prefix)
        files = chat.files if as_of is None else chat.files.as_of(as_of)
        assert [m.id for m in chat.messages(as_of=as_of)] == [
            i for i, e in own if not e.key and e.kind == "message"
        ]
        assert {path: files.read(path) for path in files.ls()} == {
            entry.key: expected[id] for id, entry in own if entry.kind == "file"
        }
        self.steps["past"] += bool(as_of and expected)


def take_every_kind_of_step(machine):
    """Hypothesis leaves out rules at random, and its examples vary with the modules imported."""
    try:
        for step in (
            partial(machine.write_file, session="a", path="k"),
            partial(machine.edit_file, pick=0),
            partial(machine.forget_or_restore, by_id=True, pick=0, prefix="a", hide=True),
            partial(machine.forget_or_restore, by_id=False, pick=0, prefix="a", hide=False),
            partial(machine.read_the_past, pick=1, prefix="a"),
            partial(machine.erase_old_versions, pick=2),
            partial(machine.erase, by_id=False, pick=0, prefix="a"),
        ):
            step()
            machine.the_present_agrees()
    finally:
        machine.teardown()


@pytest.mark.lancedb
def test_the_store_agrees_with_the_model(database, request, monkeypatch):
    if database == "postgres":
        new_url = partial(request.getfixturevalue("new_url"), "TEMPLATE with_pgvector")
        monkeypatch.setattr(StoreAgainstModel, "new_url", staticmethod(new_url))
    steps = dict.fromkeys(("edit", "forget", "restore", "erase", "old", "past"), 0)
    monkeypatch.setattr(StoreAgainstModel, "steps", steps)
    take_every_kind_of_step(StoreAgainstModel())
    assert min(steps.values()) > 0, f"some kind of step never had any effect: {steps}"
    run_state_machine_as_test(
        StoreAgainstModel, settings=settings(max_examples=10, stateful_step_count=50)
    )
