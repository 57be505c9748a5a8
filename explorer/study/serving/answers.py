"""A study's participants and answers, in SQLite. Each call is one committed transaction."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from filelock import FileLock

from explorer.errors import UserError
from explorer.study.serving.journey import arm_for
from explorer.study.study import Study

ANSWERS_FILE = "answers.sqlite"
SCHEMA_VERSION = 2
_SCHEMA = (
    """CREATE TABLE participants (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        identity TEXT NOT NULL UNIQUE,
        prolific_study TEXT NOT NULL,
        prolific_session TEXT NOT NULL,
        arm TEXT NOT NULL,
        consented_at REAL NOT NULL,
        step INTEGER NOT NULL,
        step_began_at REAL NOT NULL,
        from_prolific INTEGER
    )""",
    """CREATE TABLE answers (
        participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
        item INTEGER NOT NULL,
        step INTEGER NOT NULL,
        response TEXT NOT NULL,
        confidence INTEGER NOT NULL,
        seconds REAL NOT NULL,
        PRIMARY KEY (participant, item)
    )""",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)


class StorageError(UserError):
    """The error for a database that could not be read or written. Nothing was changed."""


class Participant(NamedTuple):
    """Somebody who has consented.

    Attributes:
        number: Counts from 1, in order of consent.
        step: Indexes their screens.
        from_prolific: Their link had a PROLIFIC_PID. Schema 1 did not record that.
    """

    number: int
    identity: str
    prolific_study: str
    prolific_session: str
    arm: str
    consented_at: float
    step: int
    step_began_at: float
    from_prolific: bool | None = None


class Answer(NamedTuple):
    """One participant's response to one item, with their confidence and time."""

    participant: int
    item: int
    step: int
    response: str
    confidence: int
    seconds: float


class Answers:
    """The database of a study's participants and answers."""

    def __init__(self, study: Study) -> None:
        self._study, self._path = study, study.folder / ANSWERS_FILE
        # SQLite's own waiting sleeps in steps of up to 100 ms; threads queue here instead.
        self._turn = threading.Lock()

    def prepare(self) -> None:
        """Create the database, whole or not at all, or check and update the one that is there."""
        try:
            with FileLock(self._path.with_name(f".{ANSWERS_FILE}.lock")):
                if not self._path.exists():
                    self._create()
        except (OSError, sqlite3.DatabaseError) as error:
            raise self._unusable(error) from error
        self._update_schema()
        self.everything()

    @property
    def why_empty(self) -> str:
        """Return what to say of a study without participants."""
        if self._path.exists():
            return "Nobody has taken part yet."
        return (
            f"The study has not been served from this folder, which has no {ANSWERS_FILE}. Start "
            "it with `surf-explorer study serve`, or copy that file from where it was served."
        )

    def find(self, identity: str) -> Participant | None:
        """Return the participant with this ID, or None if they have not consented."""
        with self._transaction() as database:
            row = database.execute(
                "SELECT * FROM participants WHERE identity = ?", (identity,)
            ).fetchone()
        return Participant(*row) if row else None

    def enrol(
        self,
        identity: str,
        prolific_study: str = "",
        prolific_session: str = "",
        from_prolific: bool = False,
    ) -> None:
        """Give the next place in the arms' blocks to someone new; anyone else keeps theirs."""
        with self._transaction(write=True) as database:
            if database.execute(
                "SELECT 1 FROM participants WHERE identity = ?", (identity,)
            ).fetchone():
                return
            (enrolled,) = database.execute("SELECT total(seq) FROM sqlite_sequence").fetchone()
            arm, now = arm_for(self._study, int(enrolled)), time.time()
            database.execute(
                "INSERT INTO participants VALUES (NULL, ?, ?, ?, ?, ?, 0, ?, ?)",
                (identity, prolific_study, prolific_session, arm, now, now, from_prolific),
            )

    def advance(
        self, number: int, step: int, to: int, answer: tuple[int, str, int] | None = None
    ) -> None:
        """Leave `step`, storing its (item, response, confidence). A repeat does nothing."""
        with self._transaction(write=True) as database:
            query = "SELECT step_began_at FROM participants WHERE number = ? AND step = ?"
            if not (began := database.execute(query, (number, step)).fetchone()):
                return
            now = time.time()
            database.execute(
                "UPDATE participants SET step = ?, step_began_at = ? WHERE number = ?",
                (to, now, number),
            )
            if answer:
                item, response, confidence = answer
                row = Answer(number, item, step, response, confidence, now - began[0])
                database.execute("INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?)", row)

    def response(self, number: int, item: int) -> str:
        """Return the class that this participant chose for this item."""
        with self._transaction() as database:
            query = "SELECT response FROM answers WHERE participant = ? AND item = ?"
            return database.execute(query, (number, item)).fetchone()[0]

    def everything(self) -> dict[Participant, list[Answer]]:
        """Return every participant's answers, in order of consent and of answering."""
        if not self._path.exists():
            return {}
        with self._transaction() as database:
            people = database.execute("SELECT * FROM participants ORDER BY number").fetchall()
            rows = database.execute("SELECT * FROM answers ORDER BY participant, step").fetchall()
        by_number: dict[int, list[Answer]] = {person[0]: [] for person in people}
        for row in rows:
            by_number[row[0]].append(Answer(*row))
        return {Participant(*person): by_number[person[0]] for person in people}

    def delete(self, name: str) -> int:
        """Erase the participant with this ID or pseudonym, and count their answers."""
        for person, answers in self.everything().items():
            if name.strip() in (person.identity, self._study.pseudonym(person.identity)):
                with self._transaction(write=True) as database:
                    database.execute("DELETE FROM participants WHERE number = ?", (person.number,))
                return len(answers)
        raise UserError(f"This study has no participant {name!r}; give their ID or pseudonym.")

    def _create(self) -> None:
        draft = self._path.with_name(f".{ANSWERS_FILE}.partial")
        draft.unlink(missing_ok=True)
        # A study's folder that was copied to a host may be open. SQLite's journal takes this mode.
        draft.touch(0o600)
        with closing(sqlite3.connect(draft)) as database:
            database.executescript(";".join(_SCHEMA))
        draft.replace(self._path)

    def _update_schema(self) -> None:
        """Only serving does this. A file of schema 1 can be read as it is."""
        with self._transaction(write=True) as database:
            if database.execute("PRAGMA user_version").fetchone() == (1,):
                database.execute("ALTER TABLE participants ADD COLUMN from_prolific INTEGER")
                database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")

    def _check_version(self, database: sqlite3.Connection) -> None:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise UserError(
                f"{self._path} was written by a newer SURF Explorer; upgrade to open it."
            )
        if not version:
            raise StorageError(
                f"{self._path} is empty, as after a copy that was cut short. Copy it again or "
                "restore it from a backup; delete it only if nobody has taken part."
            )

    def _unusable(self, error: Exception) -> StorageError:
        return StorageError(
            f"Cannot use {self._path} ({error}); check the disk's free space and the file."
        )

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        # Left to itself, SQLite would put an empty file in the place of a missing one.
        address = f"{self._path.resolve().as_uri()}?mode=rw"
        try:
            with (
                self._turn,
                closing(sqlite3.connect(address, 20, isolation_level=None, uri=True)) as database,
            ):
                # With the default rollback journal, secure_delete leaves no copy of a deleted row.
                for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = EXTRA"):
                    database.execute(f"PRAGMA {pragma}")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._check_version(database)
                yield database
                database.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from error
