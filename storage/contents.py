"""Contents: each distinct file, and how far the work on it has come. This table is the queue."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import accumulate, chain
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Integer,
    Text,
    and_,
    case,
    cast,
    delete,
    exists,
    func,
    insert,
    or_,
    select,
    true,
    update,
)

from storage.database import Database, batches
from storage.documents import in_turns
from storage.schema import contents, derived, documents, readings

SHORT_SECONDS = 600
SMALL_BYTES, SMALL_PASSAGES = 64 * 2**10, 16  # of a content that is worked on together with others
GROUP_FILES, GROUP_BYTES, GROUP_PASSAGES = 100, 2**20, 64  # about a second's work
LIGHTEST, HEAVIEST = 1_000, 2_000_000  # the bytes of a larger file are mostly pictures or sound
LARGE_BYTES = 2 * 10**6  # of a file that is read after smaller ones
FIRST_ROWS, TO_EMBED = "first rows", "to embed"  # keys in `derived`, for a content with long tables
SHARED_GROUP_FILES = 16
SHARED_PART = 4  # a process takes at most one in so many of those that wait

_UNUSED = (
    ~exists().where(documents.c.content_id == contents.c.id),
    ~exists().where(documents.c.previous_content_id == contents.c.id),
)
_UNFINISHED = contents.c.status.in_(("queued", "reading", "scanning", "transcribing", "searchable"))
_LATEST = documents.c.content_id == contents.c.id
_HELD = or_(_LATEST, documents.c.previous_content_id == contents.c.id)
_SMALL = {
    "queued": and_(contents.c.size <= SMALL_BYTES, ~exists().where(readings.c.content_id == contents.c.id)),
    "searchable": and_(contents.c.passages <= SMALL_PASSAGES, contents.c.scans + contents.c.unheard == 0),
}


class Job(NamedTuple):
    content_id: int
    sha256: str
    name: str  # of one of its documents: a hint at the format
    scans: int
    members: int
    passages: int
    status: str
    unheard: int = 0
    size: int = 0

    @property
    def weight(self) -> int:
        """A measure of the work that its file is."""
        return min(self.size, HEAVIEST) + LIGHTEST


class Backlog(NamedTuple):
    """The sums over the contents in one state."""

    files: int = 0
    weight: int = 0
    passages: int = 0  # those that get a vector
    scans: int = 0
    unheard: int = 0


class Recipe(NamedTuple):
    """The versions of what makes passages and vectors of a file."""

    reader_version: int  # stored negative if that reader failed, and an older one's passages were kept
    chunker_version: str  # a number, then "/" and the settings and transformations
    embedder: str


class ContentStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._counts: dict[tuple[object, ...], tuple[int, int]] = {}  # with the revision that each is of

    @contextmanager
    def claim(
        self,
        status: str,
        most_passages: int | None = None,
        first: Sequence[int] = (),
        large_last: bool = False,
    ) -> Iterator[Job | None]:
        """The oldest content in this state that no other process is working on.

        One that is `reading` counts as `queued`: if nobody holds it, its reader has died or given up.
        A short recording goes before long ones. Those in `first` go before all others, in its order.
        """
        small = [] if most_passages is None else [contents.c.passages <= most_passages]
        turns = [contents.c.status == status]
        if status == "queued":
            turns.insert(0, contents.c.status == "reading")
        elif status == "transcribing":
            turns.insert(0, and_(turns[0], contents.c.unheard <= SHORT_SECONDS))
        states = self.states(first) if first else {}
        asked = [and_(turns[-1], contents.c.id == each) for each in first if states.get(each) == status]
        order = [asked, turns]
        if large_last:
            order = [[and_(each, contents.c.size <= LARGE_BYTES) for each in some] + some for some in order]
        for turn in chain(*order):
            with self._claim(status, turn, *small) as job:
                if job:
                    yield job
                    return
        yield None

    @contextmanager
    def claim_group(self, job: Job) -> Iterator[list[Job]]:
        """A claimed job and, if it is small, more small ones in its state. Queued ones were never read."""
        if job.status not in _SMALL or not _may_be_small(job):
            yield [job]
            return
        wanted = contents.c.status == job.status, _SMALL[job.status]
        waiting = self._jobs(GROUP_FILES, *wanted, contents.c.id >= job.content_id)
        if [each.content_id for each in waiting[:1]] != [job.content_id]:
            yield [job]
        elif not self._database.shared:
            yield _fitting(waiting)
        else:
            with ExitStack() as held:
                ours, most = [job.content_id], min(len(waiting) // SHARED_PART, SHARED_GROUP_FILES)
                for each in _fitting(waiting)[1:most]:
                    hold = self._database.hold(f"job {job.status}", each.content_id, wait=False)
                    if not held.enter_context(hold):
                        break  # another process's group begins here
                    ours.append(each.content_id)
                # Another process may have finished some since they were seen.
                yield [job, *self._jobs(GROUP_FILES, *wanted, contents.c.id.in_(ours[1:]))]

    def states(self, content_ids: Sequence[int]) -> dict[int, str]:
        query = select(contents.c.id, contents.c.status).where(contents.c.id.in_(content_ids))
        with self._database.read() as sql:
            return {row.id: row.status for row in sql.execute(query)}

    def claim_older(self, recipe: Recipe) -> AbstractContextManager[Job | None]:
        """One that differs from the recipe only by older versions. No other process reads it meanwhile."""
        return self._claim("queued", _older(recipe), held=_HELD)

    def is_older(self, content_id: int, recipe: Recipe) -> bool:
        return bool(self._first(_older(recipe), contents.c.id == content_id, held=_HELD))

    def keep_older(self, content_id: int, recipe: Recipe, warning: str) -> None:
        """This recipe failed on it. Only a newer one, or `requeue_outdated`, tries again."""
        it = contents.c.id == content_id, _older(recipe)
        tried = recipe._replace(reader_version=-recipe.reader_version)._asdict()
        with self._database.write() as sql:
            earlier = sql.scalar(select(contents.c.warnings).where(*it)) or []
            warnings = earlier if warning in earlier else [*earlier, warning]
            sql.execute(update(contents).where(*it).values(warnings=warnings, **tried))

    def is_busy(self) -> bool:
        return bool(self._first(_UNFINISHED))

    def depth(self) -> dict[str, int]:
        """How many contents are in each state short of `ready` and `failed`."""
        query = select(contents.c.status, func.count()).where(_UNFINISHED).group_by(contents.c.status)
        with self._database.read() as sql:
            return {row[0]: row[1] for row in sql.execute(query)}

    def count_queued(self) -> int:
        with self._database.read() as sql:
            return sql.scalar(select(func.count()).where(contents.c.status == "queued")) or 0

    def backlog(self) -> dict[str, Backlog]:
        """By state, short of `ready` and `failed`."""
        weight = case((contents.c.size > HEAVIEST, HEAVIEST), else_=contents.c.size) + LIGHTEST
        to_embed = func.coalesce(cast(derived.c.value, Integer), contents.c.passages)
        sums = map(func.sum, (weight, to_embed, contents.c.scans, contents.c.unheard))
        query = (
            select(contents.c.status, func.count(), *sums)
            .outerjoin(derived, and_(derived.c.content_id == contents.c.id, derived.c.key == TO_EMBED))
            .where(_UNFINISHED)
            .group_by(contents.c.status)
        )
        with self._database.read() as sql:
            return {row[0]: Backlog._make(map(int, row[1:])) for row in sql.execute(query)}

    def advance_all(self, content_ids: Sequence[int], was: str, status: str, **fields: Any) -> int:
        """Gives how many were still in the state `was`."""
        change = update(contents).where(contents.c.id.in_(content_ids)).filter_by(status=was)
        with self._database.write() as sql:
            return sql.execute(change.values(status=status, **fields)).rowcount

    def advance(self, content_id: int, was: str, status: str, **fields: Any) -> bool:
        """False if it has been deleted or has left the state `was` meanwhile."""
        return self.advance_all([content_id], was, status, **fields) > 0

    def fail(self, content_id: int, error: str) -> None:
        with self._database.write() as sql:
            # Without a reader's version, another try reads the file anew.
            failed = {"status": "failed", "error": error, "reader_version": None, "scans": 0, "unheard": 0}
            sql.execute(update(contents).filter_by(id=content_id).values(failed))

    def count_outdated(self, collection_ids: Sequence[str] | None, recipe: Recipe) -> int:
        """Without those that this recipe has failed on."""
        failed = recipe._replace(reader_version=-recipe.reader_version)
        return self._count(("outdated", recipe), collection_ids, _outdated(recipe), _outdated(failed))

    def count_older(self, collection_ids: Sequence[str] | None, recipe: Recipe) -> int:
        return self._count(("older", recipe), collection_ids, _older(recipe))

    def requeue_outdated(self, collection_ids: Sequence[str] | None, recipe: Recipe, warning: str) -> int:
        """Queue what failed, was made by another recipe, or ended with this warning. Gives their number."""
        is_warned = and_(contents.c.status == "ready", cast(contents.c.warnings, Text).contains(warning))
        change = update(contents).where(
            or_(contents.c.status == "failed", _outdated(recipe), is_warned), _within(collection_ids)
        )
        with self._database.write() as sql:
            return sql.execute(change.values(status="queued", error=None)).rowcount

    def reading(self, content_id: int, reader_version: int | None = None) -> str | None:
        """The stored reading, as JSON; with `reader_version`, only if that reader made it."""
        query = select(readings.c.reading).join(contents).where(contents.c.id == content_id)
        if reader_version is not None:
            query = query.where(contents.c.reader_version == reader_version)
        with self._database.read() as sql:
            return sql.scalar(query)

    def without_about(self, version: int, most: int) -> Sequence[tuple[int, str]]:
        """The id, and a document's name, of those that have passages and no `about` of this version."""
        query = (
            select(contents.c.id, func.min(documents.c.name))
            .join(documents, _HELD)
            .where(contents.c.about_version < version, contents.c.passages > 0)
            .group_by(contents.c.id)
        )
        with self._database.read() as sql:
            return sql.execute(query.limit(most)).all()

    def set_about(self, version: int, columns: Mapping[int, Mapping[str, object]]) -> None:
        """One that was read again meanwhile keeps what that gave."""
        change = update(contents).where(contents.c.about_version < version)
        with self._database.write() as sql:
            for content_id, values in columns.items():
                sql.execute(change.filter_by(id=content_id).values(**values))

    def unused(self, among: Collection[int] | None = None) -> dict[int, str]:
        """The hash, by id, of each content that no document holds."""
        some = true() if among is None else contents.c.id.in_(among)
        with self._database.read() as sql:
            rows = sql.execute(select(contents.c.id, contents.c.sha256).where(some, *_UNUSED))
            return {row.id: row.sha256 for row in rows}

    def delete_unused(self, content_ids: Sequence[int]) -> None:
        """With all that was made of them."""
        for some in in_turns(content_ids):
            with self._database.write() as sql:
                sql.execute(delete(contents).where(contents.c.id.in_(some), *_UNUSED))

    def in_use(self) -> set[str]:
        """The hashes of those that a document holds."""
        with self._database.read() as sql:
            return set(sql.scalars(select(contents.c.sha256).where(~and_(*_UNUSED))))

    def hashes(self) -> set[str]:
        with self._database.read() as sql:
            return set(sql.scalars(select(contents.c.sha256)))

    @contextmanager
    def _claim(
        self, lock: str, *wanted: ColumnElement[bool], held: ColumnElement[bool] = _LATEST
    ) -> Iterator[Job | None]:
        last = 0
        while seen := self._first(*wanted, contents.c.id > last, held=held):
            if not self._database.shared:
                yield seen
                return
            last = seen.content_id
            with self._database.hold(f"job {lock}", last, wait=False) as is_ours:
                # Another process may have finished it since it was seen.
                if is_ours and (job := self._first(*wanted, contents.c.id == last, held=held)):
                    yield job
                    return
        yield None

    def _count(
        self, what: tuple[str, Recipe], collection_ids: Sequence[str] | None, *conditions: ColumnElement[bool]
    ) -> int:
        """The page asks at every look. Where there were none, only what has changed since can count."""
        key, revision = (what, collection_ids is None, *(collection_ids or ())), self._database.revision
        query = select(func.count()).select_from(contents).where(*conditions, _within(collection_ids))
        then, count = self._counts.get(key, (None, 0))
        if then == revision:
            return count
        with self._database.read() as sql:
            changed = None if then is None or count else self._database.changed_since(then)
            if changed is not None:
                theirs = select(documents.c.content_id).where(documents.c.id.in_(changed))
                earlier = theirs.with_only_columns(documents.c.previous_content_id)
                query = query.where(contents.c.id.in_(theirs.union(earlier)))
            count = sql.scalar(query) or 0
        self._counts[key] = revision, count
        return count

    def _first(self, *conditions: ColumnElement[bool], held: ColumnElement[bool] = _LATEST) -> Job | None:
        return next(iter(self._jobs(1, *conditions, held=held)), None)

    def _jobs(
        self, most: int, *conditions: ColumnElement[bool], held: ColumnElement[bool] = _LATEST
    ) -> list[Job]:
        counts = contents.c.scans, contents.c.members, contents.c.passages
        state = contents.c.status, contents.c.unheard, contents.c.size
        query = (
            select(contents.c.id, contents.c.sha256, documents.c.name, *counts, *state)
            .join(documents, held)
            .where(*conditions)
            .order_by(contents.c.id)
            .limit(most)
        )
        with self._database.read() as sql:
            rows = sql.execute(query).all()
        return list({row.id: Job(*row) for row in rows}.values())  # a content has a row for each of its names


def _may_be_small(job: Job) -> bool:
    return job.size <= SMALL_BYTES if job.status == "queued" else job.passages <= SMALL_PASSAGES


def _fitting(jobs: list[Job]) -> list[Job]:
    """The first of them, as many as make one group."""
    shares = (
        job.size / GROUP_BYTES if job.status == "queued" else job.passages / GROUP_PASSAGES for job in jobs
    )
    return [job for job, full in zip(jobs, accumulate(shares), strict=True) if full <= 1]


def _within(collection_ids: Sequence[str] | None) -> ColumnElement[bool]:
    """None stands for all."""
    if collection_ids is None:
        return true()
    return exists().where(
        documents.c.content_id == contents.c.id, documents.c.collection_id.in_(collection_ids)
    )


def _outdated(recipe: Recipe) -> ColumnElement[bool]:
    differences = (contents.c[column] != value for column, value in recipe._asdict().items())
    return and_(contents.c.status == "ready", or_(*differences))


class DerivedStore:
    """What has been worked out from a content, such as summaries. It is deleted with the content."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, content_id: int, key: str) -> str | None:
        with self._database.read() as sql:
            return sql.scalar(select(derived.c.value).filter_by(content_id=content_id, key=key))

    def of_each(self, content_ids: Sequence[int], key: str) -> dict[int, str]:
        query = select(derived.c.content_id, derived.c.value).filter_by(key=key)
        with self._database.read() as sql:
            return {
                row.content_id: row.value
                for some in batches(content_ids)
                for row in sql.execute(query.where(derived.c.content_id.in_(some)))
            }

    def starting_with(self, content_id: int, prefix: str) -> list[str]:
        """The values whose keys do."""
        query = select(derived.c.value).filter_by(content_id=content_id).order_by(derived.c.key)
        with self._database.read() as sql:
            return list(sql.scalars(query.where(derived.c.key.startswith(prefix, autoescape=True))))

    def put(self, content_id: int, key: str, value: str) -> None:
        self.put_each(key, {content_id: value})

    def put_each(self, key: str, values: Mapping[int, str]) -> None:
        """Nothing is kept of a content that has been deleted meanwhile."""
        with self._database.write(lists=False) as sql:
            if alive := sql.scalars(select(contents.c.id).where(contents.c.id.in_(values))).all():
                sql.execute(delete(derived).filter_by(key=key).where(derived.c.content_id.in_(alive)))
                sql.execute(
                    insert(derived), [{"content_id": n, "key": key, "value": values[n]} for n in alive]
                )


def _older(recipe: Recipe) -> ColumnElement[bool]:
    """With the same embedder, chunk settings and transformations, and with no version that is newer."""
    number, _, settings = recipe.chunker_version.partition("/")
    older = [f"{each}/{settings}" for each in range(1, int(number))]
    reader, chunker = func.abs(contents.c.reader_version), contents.c.chunker_version
    return and_(
        contents.c.status == "ready",
        contents.c.embedder == recipe.embedder,
        or_(
            and_(chunker == recipe.chunker_version, reader < recipe.reader_version),
            and_(chunker.in_(older), reader <= recipe.reader_version),
        ),
    )
