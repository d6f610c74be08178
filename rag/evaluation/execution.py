"""Takes one run through ingest, embed, retrieve, generate and evaluate."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing
from functools import cached_property

from rag import events
from rag.chat.answering import SearchOptions
from rag.chat.defaults import INDEX_FIELDS, changed
from rag.chat.engine import Chat
from rag.errors import Conflict, ProviderError, Unavailable
from rag.evaluation import grading, metrics, scoring, versions
from rag.evaluation.context import EvaluationContext
from rag.evaluation.planning import CHANGED, check_can_run, quoted_by
from rag.evaluation.scoring import Scorer
from rag.evaluation.types import Attempt, Case, Setup, Stage
from rag.evaluation.versions import digest
from rag.jobs import CLOSED, UNFINISHED, BackgroundJob
from rag.library.about.corrections import corrected_fields
from rag.library.ingestion.chunker import Chunking
from rag.library.ingestion.pipeline import chunker_version
from rag.models.providers.base import ChatModel
from rag.reading import READER_VERSION
from rag.settings import Settings
from rag.text.wording import count
from rag.tools import prompts
from rag.tools.base import Progress
from rag.tools.search import find
from rag.types import Answer, Failure, Passage, Question, User
from storage.documents import DocumentRecord
from storage.evaluations import CaseRecord, Held, Quoting, RunRecord

POLL_SECONDS = 0.1
ANSWER_SETTINGS = {"temperature", "check_model", "multi_query", "hyde", "ollama_host"}


class Execution(BackgroundJob):
    """One at a time, so that no run's timings hold another's work."""

    unit = "question"

    def __init__(
        self, context: EvaluationContext, record: RunRecord, on_end: Callable[[RunRecord], None]
    ) -> None:
        self._setup = Setup.model_validate(record.setup)
        super().__init__(record.id, self._setup.per_minute)
        self._context = context
        self._runs, self._cache = context.catalog.evaluation_runs, context.catalog.evaluation_cache
        self._record = record
        self._on_end = on_end
        self._user = User(record.owner_id)
        self._configuration = self._setup.configuration
        self._documents: dict[str, Held] = {}
        self._corpus = context.live

    @cached_property
    def _settings(self) -> Settings:
        return changed(self._context.settings, self._configuration.model_dump(include=set(INDEX_FIELDS)))

    @property
    def _collection(self) -> str | None:
        """In the corpus. A temporary one has only its default collection."""
        return self._record.collection if self._corpus is self._context.live else None

    def check(self) -> None:
        """Also follows the name of its collection."""
        found = self._runs.of(self._user.id, self.id)
        if not found:  # it went with its account
            raise Conflict(CHANGED)
        self._record = found[0]
        if self._record.status not in UNFINISHED:  # another process on a shared library has interrupted it
            raise Unavailable(self._record.error or CLOSED)
        check_can_run(self._context.catalog, self._record)

    def save(self) -> None:
        state = {"status": self.status, "activity": self.activity, "error": self.error and self.error.message}
        try:
            if self.status not in UNFINISHED and not self.stop_reason:
                # Before the run shows as ended: a command that waits for it may then close Footnote.
                self._on_end(self._record._replace(**state))  # type: ignore[arg-type]
        finally:
            self._runs.change(self.id, UNFINISHED, **state)

    async def run(self) -> None:
        context, self._documents = self._context, self._runs.documents(self.id)
        self.say("Loading the search models")
        await asyncio.to_thread(self._open)
        await asyncio.to_thread(self._load_models)
        if self._corpus is not context.live:
            for name, held in self._documents.items():
                if not held.member:
                    await asyncio.to_thread(self._add, name, held.sha256)
        records = await self._indexed()
        tried, wanted = self._configuration, self._setup.judge
        providers = context.providers.pinned(self._user)
        model = await providers.resolve(self._user, tried.provider, tried.model, tried.passages)
        judge = await providers.resolve(self._user, wanted.provider, wanted.model) if wanted else None
        self._describe(records, model)
        usual = context.settings
        options = SearchOptions(tried.mode or "mix", tried.passages, usual.multi_query, usual.hyde)
        # The product's own, but without second opinions, which would send every answer to another model.
        chat = Chat(self._corpus.tools, context.conversations, providers, lambda _user: options)
        cases = self._runs.cases(self.id)
        # Errors come last, so that questions which always fail cannot keep a resumed run from the others.
        left = [case for case in cases if not case.grade]
        left += [case for case in cases if case.grade and case.grade["error_type"]]
        await self.each(left, lambda case: self._evaluate(case, chat, judge), finished=len(cases) - len(left))

    def _open(self) -> None:
        live, usual = self._context.live, self._context.settings
        encoders = live.encoders
        if self._settings.embedding_model != usual.embedding_model:
            encoders = encoders.with_embedder(self._settings)
        elif not self._setup.from_files and Chunking.of(self._settings) == Chunking.of(usual):
            live.indexer.index()
            if not live.library.is_outdated(self._user, self._collection):
                return
        temporary = self._context.temporary_corpus(self._user, self._settings, encoders)
        self._corpus = self.resources.enter_context(temporary)

    def _load_models(self) -> None:
        """Before any timing, and so that a run without them fails rather than measures something else."""
        self._corpus.search.start_afresh()
        self._corpus.indexer.index()
        self._corpus.encoders.reranker()
        if self._corpus.encoders.checker():
            self._corpus.encoders.reader()

    def _add(self, name: str, sha256: str) -> None:
        self.say("Reading the documents")
        if self._setup.from_files:
            with tempfile.TemporaryFile(dir=self._context.folder) as stream:
                self._cache.copy_file(sha256, stream)
                stream.seek(0)
                self._corpus.library.add(self._user, name, stream)
            return
        library = self._context.live.library
        found = [each for each in library.scope(self._user, self._record.collection) if each.name == name]
        if not found or found[0].sha256 != sha256:
            raise Conflict(CHANGED)
        with library.original(self._user, found[0].id)[0].open("rb") as original:
            added = self._corpus.library.add(self._user, name, original)
        if fields := set(corrected_fields(found[0].corrections)):
            about = library.about(found[0]).model_dump(include=fields)
            emptied = {field: "" for field, value in about.items() if value is None}
            self._corpus.library.correct(self._user, added.id, about | emptied)

    async def _indexed(self) -> list[DocumentRecord]:
        while True:
            records = list(self._corpus.library.scope(self._user, self._collection))
            if not self._setup.from_files:
                records = [record for record in records if record.name in self._documents]
            elif new := {r.name: Held(r.sha256, True) for r in records if r.name not in self._documents}:
                self._setup.documents += len(new)
                self._runs.add_documents(self.id, new, self._setup.model_dump(mode="json"))
                self._documents |= new
            waiting = [record for record in records if record.status not in ("ready", "failed")]
            if not waiting:
                return records
            if problem := self._corpus.library.describe(waiting[0]).error:
                raise Unavailable(problem)
            self.say(f"Indexing: {len(records) - len(waiting):,} of {count(len(records), 'document')}")
            await asyncio.sleep(POLL_SECONDS + len(records) / 2000)

    def _describe(self, records: Sequence[DocumentRecord], model: ChatModel | None) -> None:
        setup, settings, embedder = self._setup, self._settings, self._corpus.encoders.embedder()
        inputs = {
            "snapshot": versions.snapshot({name: held.sha256 for name, held in self._documents.items()}),
            "reader": str(READER_VERSION),
            "chunker": chunker_version(embedder, Chunking.of(settings)),
            "embedder": embedder.identity,
            "reranker": settings.rerank_model,
            "prompt": digest(prompts.INSTRUCTIONS),
            "model": f"{model.provider} {model.model}" if model else "quotes",
            "scorer": f"{scoring.VERSION} {settings.check_model}",
        }
        unread = sorted(record.name for record in records if not record.passages)
        ingest = digest(inputs["snapshot"], inputs["reader"], inputs["chunker"], unread)
        embed = digest(ingest, embedder.identity)
        retrieve = digest(
            embed,
            settings.rerank_model,
            self._configuration.mode,
            versions.code("retrieval", "text", "tools"),
        )
        generate = digest(
            retrieve,
            inputs["model"],
            model.limits if model else self._configuration.passages,
            settings.model_dump(include={*ANSWER_SETTINGS, f"{self._configuration.provider}_base_url"}),
            versions.code("chat", "grounding", "models/providers", "text", "tools"),
            self.id if setup.fresh else None,
        )
        questions = [case.fingerprint for case in self._runs.cases(self.id)]
        evaluate = digest(generate, questions, setup.judge, versions.code("evaluation"))
        if setup.versions and (setup.versions["generate"], setup.inputs.get("scorer")) != (
            generate,
            inputs["scorer"],
        ):
            raise Conflict("Footnote or its settings have changed since this run began. Start a new run.")
        if unread and not setup.versions:
            setup.notices.append(f"{count(len(unread), 'document')} could not be read.")
        setup.inputs = inputs
        setup.versions = {
            "ingest": ingest,
            "embed": embed,
            "retrieve": retrieve,
            "generate": generate,
            "evaluate": evaluate,
        }
        self._runs.change(self.id, ["running"], setup=setup.model_dump(mode="json"))

    async def _evaluate(self, record: CaseRecord, chat: Chat, judge: ChatModel | None) -> Failure | None:
        written = self._cache.text(record.question_key)
        if written is None:
            raise Conflict(CHANGED)
        self.check()
        case = Case.model_validate(written)
        # Not its own copy of a collection, which would keep a document that has been removed from it.
        library = (self._corpus if self._setup.from_files else self._context.live).library
        held = {each.name: each.sha256 for each in library.scope(self._user, self._record.collection)}
        if any(held.get(name) != each.sha256 for name, each in self._documents.items()):
            raise Conflict(CHANGED)
        if absent := set(case.scope or ()) - held.keys():
            raise Conflict(
                f"Question {record.position + 1} names “{min(absent)}”, which is not among the documents."
            )
        scope = case.scope or list(self._documents)
        asked = self._user.id, case.question, case.history, case.scope
        retrieval_key = digest(self._setup.versions["retrieve"], *asked)
        answer_key = digest(self._setup.versions["generate"], *asked)
        known = self._cache.texts([retrieval_key, answer_key])
        attempt = Attempt.model_validate(known.get(answer_key, {}))
        reused: list[Stage] = ["retrieve"] if retrieval_key in known else []
        if attempt.answer:
            reused.append("generate")
        else:
            attempt = await self._answer(chat, case, scope)
        if retrieval_key in known:
            retrieved = [Passage.model_validate(passage) for passage in known[retrieval_key]]
        else:
            retrieved = await asyncio.to_thread(self._retrieve, case, scope)
        judged = await self._judged(judge, case, attempt)
        grade = await asyncio.to_thread(
            grading.grade, case, retrieved, attempt, judged, Scorer(self._corpus.encoders), self._as_read
        )
        grade.reused = reused

        own = quoted_by(case, self._documents)
        answer = attempt.answer
        if answer and answer.route == "search":
            quoted = {source.version for source in (*attempt.given, *answer.sources, *answer.nearest)}
        else:  # a summary, say, draws on more than its sources
            quoted = {each.sha256 for each in self._corpus.library.scope(self._user, self._collection, scope)}
        passages = [passage.model_dump(mode="json") for passage in retrieved]
        self._runs.finish_case(
            self.id,
            record.position,
            Quoting(retrieval_key, passages, {passage.version for passage in retrieved}),
            Quoting(answer_key, attempt.model_dump(mode="json"), own | quoted),
            grade.model_dump(mode="json"),
        )
        return attempt.error

    def _retrieve(self, case: Case, scope: Sequence[str]) -> list[Passage]:
        context = self._corpus.tools.context(self._user, self._collection, scope)
        mode = self._configuration.mode or "mix"
        return [*find(context, case.question, metrics.DEPTH, mode, case.history).passages]

    async def _answer(self, chat: Chat, case: Case, scope: list[str]) -> Attempt:
        if self._configuration.model:
            await self.take_turn()
        question = Question(
            question=case.question,
            collection=self._collection,
            documents=scope,
            history=case.history,  # a list, even an empty one, keeps it out of the conversations
            provider=self._configuration.provider,
            model=self._configuration.model,
        )
        attempt = Attempt()
        async with aclosing(chat.stream(self._user, question)) as stream:
            async for event in stream:
                if isinstance(event, events.Sources):
                    attempt.given = event.sources
                elif isinstance(event, events.Status) and event.stage == "waiting":
                    attempt.waited += 1
                    self.say(event.message)
                elif isinstance(event, events.Done):
                    attempt.answer = Answer(**dict(event))
                elif isinstance(event, events.Error):
                    attempt.error = event.error
        return attempt

    async def _judged(self, judge: ChatModel | None, case: Case, attempt: Attempt) -> bool | None:
        """If the judge fails, the attempt gets the error, and keeps its answer for the next try."""
        if attempt.answer is None:
            return None
        attempt.error = None
        if judge is None or not case.answers or attempt.answer.outcome in grading.REFUSALS:
            return None
        key = digest(self._setup.judge, grading.JUDGE_INSTRUCTIONS, case.answers)
        if key not in attempt.judgements:
            await self.take_turn()
            try:
                attempt.judgements[key] = await grading.judge(
                    judge, case, grading.plain(attempt.answer), Progress(self.say_waiting)
                )
            except ProviderError as error:
                attempt.error = Failure(type=error.type, message=f"The judge failed. {error.message}")
        return attempt.judgements.get(key)

    def _as_read(self, names: Sequence[str] | None) -> Iterator[Passage]:
        wanted = self._documents if names is None else names
        for record in self._corpus.library.scope(self._user, self._collection):
            if record.name in wanted:
                yield from self._corpus.library.passages(self._user, record.id)
