"""Makes a set of study cards for some documents, a section or a topic, and says what it covers."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise, takewhile
from pathlib import PurePosixPath

from rag.errors import ProviderError
from rag.grounding.attribution import FAILED
from rag.grounding.citations import Grounded
from rag.library.origins import is_model_written, without_saved_answers
from rag.library.viewing.recordings import media_type
from rag.models.providers.base import ChatModel
from rag.models.providers.model import count_prompt
from rag.reading.blocks import SECTION_SEPARATOR
from rag.text.markdown import escape
from rag.text.wording import count
from rag.tools.base import EvidenceList, ToolContext, ToolResult, complete, reply
from rag.tools.cards.drafts import Draft, checked, roots, spread
from rag.tools.cards.gaps import GAP, gap_cards
from rag.tools.cards.writing import CARD_TOKENS, Call, calls_for, cards_in, draft_of
from rag.tools.citing import Citing
from rag.tools.forecast import announce
from rag.tools.search import find
from rag.tools.summaries.extracting import BACK_MATTER
from rag.tools.summaries.parts import (
    MOST_NAMED,
    SHORT,
    Read,
    SummaryPart,
    coverage,
    divide,
    size_of,
    why_unread,
)
from rag.tools.summaries.subjects import Portion, Subjects
from rag.types import Passage
from storage.documents import DocumentRecord
from storage.records import with_ids

MOST = 100  # cards that can be asked for
FEWEST, USUAL_MOST, CHARACTERS_A_CARD = 8, 40, 600  # if no number is given
MOST_GAPS_OF_A_SHORT_TEXT = 20
MOST_SECTIONS, ON_A_TOPIC = 24, 12  # that are parts as they stand; passages
CHARACTERS_A_TOKEN = 8  # of a reply; more is a model that repeats itself

_REFERENCES = re.compile(r"(?:references|bibliography)$", re.IGNORECASE)

GAPS = "With no language model, each card is a definition or a key figure with a gap."
NO_CHECKER = "A model's cards cannot be checked while the checker is off, so these are sentences with a gap."
NO_CARDS = "No card could be made: nothing here is a definition or a key figure that stands on its own."
SAVED = "No cards are made from a saved answer: it is not evidence, so it can bear none out."
MISHEARD = (
    "Cards from a recording rest on an automatic transcript, which can mishear names and figures. "
    "Listen to each one's source before you learn it."
)
NONE_PASSED = "No card could be made that the text bears out."


async def make_cards(
    context: ToolContext, portions: Sequence[Portion], wanted: int | None = None
) -> ToolResult:
    subjects = Subjects(context.kit.library, context.user, context.scope)
    saved = [each for each in portions if is_model_written(each.record)]
    if not (portions := [each for each in portions if each not in saved]):
        return reply(SAVED, "not_found")
    with context.progress.timed("retrieval"):
        found = [(each, await asyncio.to_thread(_passages, subjects, each)) for each in portions]
    read: list[Read] = [each for each in found if each[1]]
    unread = [portion for portion, passages in found if not passages]
    if not read:
        return reply(escape(f"There is nothing to make cards from: {why_unread(unread)}"), "not_found")
    notices = [f"Left out: {why_unread(unread)}"] if unread else []
    notices += [SAVED] if saved else []
    notices += portions[0].record.warnings if len(portions) == 1 else []
    return await _Deck(context, read, wanted, notices, asked=len(portions)).make()


async def cards_on(context: ToolContext, topic: str, wanted: int | None = None) -> ToolResult:
    """From the passages that a search finds for it, if they have most of its words."""
    context = replace(context, scope=without_saved_answers(context.scope))
    found, words = (await asyncio.to_thread(find, context, topic, ON_A_TOPIC)).passages, roots(topic)
    subjects = Subjects(context.kit.library, context.user, context.scope)
    read: list[Read] = []
    for record in with_ids(context.scope, (each.document_id for each in found)):
        hits = [each for each in found if each.document_id == record.id]
        own = [
            each
            for each in await asyncio.to_thread(_passages, subjects, Portion(record))
            if any(hit.start < each.end and each.start < hit.end for hit in hits)
            and 2 * len(words & roots(f"{each.section} {each.text}")) > len(words)
        ]
        read += [(Portion(record), own)] if own else []
    if not read:
        return reply(escape(f"No document, section or passage was found for “{topic}”."), "not_found")
    near = count(sum(len(own) for _, own in read), "passage")
    said = f"Searched for “{topic}”, and read the {near} that came nearest."
    return await _Deck(context, read, wanted, [], searched=said).make()


@dataclass
class _Deck:
    """For one answer."""

    context: ToolContext
    read: Sequence[Read]
    wanted: int | None
    notices: list[str]
    asked: int = 1  # documents
    searched: str = ""
    parts: list[SummaryPart] = field(default_factory=list)
    drafts: list[Draft] = field(default_factory=list)
    given: list[Passage] = field(default_factory=list)  # to the model
    dropped: int = 0

    def __post_init__(self) -> None:
        library, user = self.context.kit.library, self.context.user
        self.citing = Citing(self.context)
        timed = (each.record.id for each, _ in self.read if each.record.seconds)
        self.recordings = {
            each for each in timed if media_type(*library.original(user, each))
        }  # no subtitles

    async def make(self) -> ToolResult:
        context, model = self.context, self.context.model
        for each in self.read:
            is_paper = context.kit.library.about(each[0].record).kind == "paper" and not self.searched
            self.parts += _parts(each, is_paper, len(self.read) > 1)
        size = sum(part.size for part in self.parts)
        usual = min(USUAL_MOST, max(FEWEST, len(self.parts), size // CHARACTERS_A_CARD))
        if self.wanted and self.wanted > MOST:
            self.notices.append(f"A set has at most {MOST} cards. Ask for a section to get more on it.")
        if model and not await asyncio.to_thread(context.kit.checker.wait_until_ready):
            model = None
        most = min(self.wanted or (usual if model else max(usual, MOST_GAPS_OF_A_SHORT_TEXT)), MOST)
        if model:
            await self._write(model, most)
        else:
            self.notices.append(NO_CHECKER if context.model else GAPS)
        await context.progress.status("checking", "Checking the cards")
        with context.progress.timed("verification"):
            chosen = await self._with_gaps(most)
        if model and (gaps := sum(each.card.kind == "gap" for each in chosen)):
            self.notices.append(
                f"Where {model.model} wrote no sound card, a gap card is added ({gaps} in all)."
            )
        if not chosen:
            result = reply(NONE_PASSED if model else NO_CARDS, "not_found")
            notices = [each for each in self._notices() if each != GAPS]
            return replace(result, coverage=self._read(), notices=notices, needs_model=not context.model)
        if self.wanted and len(chosen) < most:
            self.notices.append(f"You asked for {self.wanted}, and no more sound ones were found.")
        result = self._result(chosen, context.evidence)
        for passage in self.given:  # last, so that those that are cited have low numbers
            context.evidence.add(passage)
        return replace(result, sources=list(context.evidence))

    async def _write(self, model: ChatModel, most: int) -> None:
        context, progress = self.context, self.context.progress
        calls = await asyncio.to_thread(calls_for, model, self.parts, most)
        read = sum(count_prompt(call.messages, count=model.count_tokens) for call in calls)
        forecast = await announce(
            progress, model, len(calls), read, CARD_TOKENS * sum(x.cards for x in calls)
        )
        titles = {each.record.id: self._title(each.record) for each, _ in self.read}
        for done, call in enumerate(calls):
            doing = f"{model.model} is writing cards, part {done + 1} of {len(calls)}"
            await progress.status("generating", ". ".join(filter(None, [doing, forecast])))
            with progress.timed("generation"):
                written = await self._reply(model, call)
            self.given += call.passages
            await progress.status("checking", f"Checking the cards of part {done + 1} of {len(calls)}")
            for each in list(cards_in(written))[: 2 * call.cards]:
                with progress.timed("verification"):
                    title = titles[call.passages[0].document_id]
                    draft = await asyncio.to_thread(draft_of, context, each, call, title)
                self.drafts += [draft] if draft else []
                self.dropped += not draft
                # What Stop keeps. It is not streamed, since that would show a quiz's answers.
                so_far = self._result(spread(self.drafts, self.parts, most), EvidenceList())
                progress.current = replace(so_far, outcome="stopped")

    async def _reply(self, model: ChatModel, call: Call) -> str:
        """A server may take less than it lists."""
        longest = CHARACTERS_A_TOKEN * CARD_TOKENS * call.cards
        try:
            return await complete(model, call.messages, self.context.progress, longest)
        except ProviderError as error:
            if error.type != "too_large" or (half := len(call.passages) // 2) == 0:
                raise
        halves = (call.passages[:half], call.passages[half:])
        return "\n".join(
            [await self._reply(model, Call(x, (call.cards + 1) // 2, call.room)) for x in halves]
        )

    async def _with_gaps(self, most: int) -> list[Draft]:
        """With a model's cards, gaps are only for the parts that have none."""
        written = spread(self.drafts, self.parts, most)
        bare = self._without_cards(written) if len(self.parts) <= most or not written else []
        gaps = await asyncio.to_thread(self._gaps, bare)
        if written:
            gaps = [each for part in bare for each in spread(_within(gaps, part), [part], 1)]
        passed: set[int] = set(map(id, written))
        while True:
            chosen = spread([*written, *gaps], self.parts, most)
            if not (new := [each for each in chosen if id(each) not in passed]):
                return chosen
            for draft in new:
                sentence = await asyncio.to_thread(checked, self.context, draft.sentence.text, draft.passages)
                if sentence.verdict in FAILED:
                    gaps.remove(draft)
                    self.dropped += 1
                else:
                    passed.add(id(draft))

    def _gaps(self, parts: Sequence[SummaryPart]) -> list[Draft]:
        about = self.context.kit.library.about
        drafts = [
            draft
            for each, own in (self.read if parts else ())
            for draft in gap_cards(own, self._title(each.record), about(each.record).kind == "slides")
        ]
        return [each for part in parts for each in _within(drafts, part)]

    def _title(self, record: DocumentRecord) -> str:
        """A file's name will do, if it is words."""
        name = PurePosixPath(record.name).stem.replace("_", " ")
        is_words = " " in name and name.replace(" ", "").isalpha()
        return self.context.kit.library.about(record).title or name * is_words

    def _without_cards(self, drafts: Sequence[Draft]) -> list[SummaryPart]:
        return [part for part in self.parts if not _within(drafts, part)]

    def _result(self, drafts: Sequence[Draft], evidence: EvidenceList) -> ToolResult:
        text, sentences = "", []
        for draft in drafts:
            card = draft.card.model_copy(update={"transcribed": draft.passage.document_id in self.recordings})
            sentence = self.citing.numbered(draft.sentence, draft.passages, evidence)
            marks = "".join(f"[{n}]" for n in sentence.citations)
            front = escape(card.front.replace(GAP, "(…)"))  # Markdown takes underscores for emphasis
            line = f"{front} → **{escape(card.back)}** {marks}"
            sentence.card, sentence.start, sentence.end = card, len(text) + 2, len(text) + 2 + len(line)
            text += f"- {line}\n"
            sentences.append(sentence)
        bare, total = self._without_cards(drafts), len(self.parts)
        said = f"{self._read()} {count(len(drafts), 'card')}"
        if total > 1:
            said += f", from {total - len(bare)} of {total} parts" if bare else f", from all {total} parts"
        if titles := [
            f"“{part.title}”" for part in bare if part.title and not part.title.startswith("Part ")
        ]:
            more = f" and {len(titles) - MOST_NAMED} more" if titles[MOST_NAMED:] else ""
            said += f". None from {', '.join(titles[:MOST_NAMED])}{more}"
        answer = Grounded(text.rstrip(), sentences)
        misheard = [MISHEARD] if any(each.card and each.card.transcribed for each in sentences) else []
        return ToolResult(list(evidence), answer, coverage=f"{said}.", notices=[*misheard, *self._notices()])

    def _read(self) -> str:
        is_all = not self.given or len(self.given) == sum(len(part.passages) for part in self.parts)
        said = self.searched or coverage(self.read, self.asked, None if is_all else len(self.given))
        is_less = sum(part.size for part in self.parts) < sum(size_of(own) for _, own in self.read)
        return f"{said} References and other back matter were passed over." if is_less else said

    def _notices(self) -> list[str]:
        were = "was" if self.dropped == 1 else "were"
        failed = f"{count(self.dropped, 'card')} failed the check, and {were} dropped."
        return [*self.notices, *([failed] if self.dropped else [])]


def _passages(subjects: Subjects, portion: Portion) -> list[Passage]:
    """One that holds several short sections is cut, so that a card comes under its own heading."""
    passages, cut = subjects.passages(portion), []
    titles = {each.start: each.title for each in subjects.headings(portion.record)} if passages else {}
    for each in passages:
        is_plain = len(each.text) == each.end - each.start and len(each.pages) < 2 and not each.seconds
        inner = [at for at in titles if each.start < at < each.end] if is_plain else []
        for start, end in pairwise([each.start, *sorted(inner), each.end]) if inner else ():
            text, section = each.text[start - each.start : end - each.start], titles.get(start, each.section)
            if text.strip() != section:
                cut.append(
                    each.model_copy(update={"start": start, "end": end, "text": text, "section": section})
                )
        cut += [] if inner else [each]
    return cut or passages


def _within(drafts: Sequence[Draft], part: SummaryPart) -> list[Draft]:
    own = {(each.id, each.start) for each in part.passages}
    return [each for each in drafts if (each.passage.id, each.passage.start) in own]


def _parts(read: Read, is_paper: bool, is_among_several: bool) -> list[SummaryPart]:
    """Its sections or slides if they are few, and otherwise as a summary divides it."""
    portion, every = read
    if is_paper and not (portion.span or portion.pages):  # its appendices hold prompts, proofs and samples
        every = list(takewhile(lambda each: not _REFERENCES.search(each.section), every)) or every
    passages = [each for each in every if not BACK_MATTER.search(each.section)] or list(every)
    if is_among_several:
        return [SummaryPart(portion.record.name, passages)]
    sections = [
        SummaryPart(section.rpartition(SECTION_SEPARATOR)[2], list(run))
        for section, run in groupby(passages, key=lambda each: each.section)
    ]
    size = size_of(passages)
    is_even = all(each.size < max(size / 2, SHORT) for each in sections)
    return sections if is_even and len(sections) <= MOST_SECTIONS and size < 4 * SHORT else divide(passages)
