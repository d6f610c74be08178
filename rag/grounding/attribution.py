"""Checks a claim against the documents that it is about, and against no others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rag.grounding.checker import Checker
from rag.grounding.evidence import Judgement
from rag.grounding.findings import Context
from rag.grounding.labels import misplaced
from rag.grounding.mails import later_change, sent_at
from rag.grounding.numerals import Numerals, amounts_in
from rag.grounding.sources import SourceTexts
from rag.grounding.subjects import Documents, Part, Subjects, has_name
from rag.grounding.timestamps import without_timestamp
from rag.types import Source

FAILED = ("contradicted", "unsupported")
LEAST_OVERLAP = 0.4  # of a claim's words, for another document's passages to be read


class Attribution:
    """For one statement."""

    def __init__(
        self,
        checker: Checker,
        texts: SourceTexts,
        documents: Documents | None,
        cited: Sequence[int],
        context: Context,
    ) -> None:
        self._checker = checker
        self._texts = texts
        self._documents = documents
        self._cited = cited
        self._context = context
        self._is_misplaced = False  # a part was found in a document that it is not about

    def judge(self, claim: str) -> Judgement:
        judgement = self._judge(claim)
        if judgement.verdict not in FAILED or not (timed := without_timestamp(claim, self._texts.sources)):
            return judgement
        rest, stretch = timed
        judgement = self._judge(rest)
        sources = [self._texts.sources[span.passage] for span in judgement.evidence]
        if judgement.verdict != "supported" or any(stretch.holds(each.seconds) for each in sources):
            return judgement
        reason = f"This was found, but not at {stretch.name}."
        return replace(judgement, verdict="unsupported", score=0.0, reason=reason)

    def _judge(self, claim: str) -> Judgement:
        if not self._documents:
            return self._within(Part(claim))
        judgement = self._by_parts(claim, self._documents)
        is_passed = judgement.verdict == "supported"
        return self._unless_changed(claim, judgement, self._documents) if is_passed else judgement

    def under_its_label(self, claim: str, item: str, judgement: Judgement) -> Judgement:
        """`item` is the line as it was written, and `claim` what its headings make of it."""
        if judgement.verdict != "supported" or judgement.working or claim.rstrip(".") in item:
            return judgement
        own = {self._document(span.passage) for span in judgement.evidence}
        places = {span.passage for span in judgement.evidence}
        read = sorted(places.union(self._texts.bearing_on(claim, own.__contains__, Context())))
        evidence = [span._replace(passage=read.index(span.passage)) for span in judgement.evidence]
        passages = [self._texts.passages[at] for at in read]
        if not (found := misplaced(claim, item, self._context.question, evidence, passages)):
            return judgement
        reason, piece = found
        return Judgement("unsupported", 0.0, reason, (piece.span._replace(passage=read[piece.span.passage]),))

    def names_documents(self, text: str) -> bool:
        return bool(self._documents and self._documents.named_in(text))

    def places_for(self, claim: str, topic: str) -> list[int]:
        """What bears on a topic, in the documents that the claim is about."""
        subjects = Subjects(self._documents, self._context.question) if self._documents else None
        parts = subjects.parts(claim, self._context.before) if subjects else []
        ids = {key for part in parts for key in part.documents}
        return self._texts.bearing_on(topic, lambda key: not ids or key in ids, Context())

    def _unless_changed(self, claim: str, judgement: Judgement, documents: Documents) -> Judgement:
        """A later mail may take back what an earlier one, or its own quotation, says."""
        threads = {documents.thread_of(self._document(span.passage)) for span in judgement.evidence}
        if len(threads) != 1 or not (thread := threads.pop()):
            return judgement
        texts = self._texts
        places = {span.passage for span in judgement.evidence}
        places.update(texts.bearing_on(claim, thread.__contains__, self._context))
        read = sorted(places, key=lambda at: (self._document(at), texts.sources[at].start))
        times, last = list[float](), dict[str, float]()
        for at in read:  # only a mail's first passage has its date
            key = self._document(at)
            last[key] = sent_at(texts.passages[at]) or last.get(key, 0.0)
            times.append(last[key])
        evidence = [span._replace(passage=read.index(span.passage)) for span in judgement.evidence]
        change = later_change(
            claim, evidence, [texts.passages[at] for at in read], times, self._checker.infer
        )
        if not change:
            return judgement
        span = change.span._replace(passage=read[change.span.passage])
        return Judgement("unsupported", 0.0, "A later mail seems to change this.", (span,))

    def _by_parts(self, claim: str, documents: Documents) -> Judgement:
        subjects = Subjects(documents, self._context.question)
        self._is_misplaced = False
        parts, needed = subjects.each(claim, self._context.before)
        if parts:
            judgements = [self._in_its_own(part, documents) for part in parts]
            if len(held := [each for each in judgements if each.verdict == "supported"]) >= needed:
                return _together(held)
        else:
            parts = subjects.parts(claim, self._context.before)
            judgements = [self._of_part(part, documents) for part in parts]
        failed = [pair for pair in zip(parts, judgements, strict=True) if pair[1].verdict in FAILED]
        if failed and parts[1:] and not self._is_misplaced:
            # A clause may make no sense alone, and a sum or a difference belongs to no one document.
            whole = self._within(subjects.whole(claim, parts))
            if whole.verdict == "supported" and all(self._has_share(part, whole) for part, _ in failed):
                return whole
        return _together(judgements)

    def may_use(self, claim: str, result: Source) -> bool:
        """Not if it was computed from another company's figures alone."""
        if not (documents := self._documents):
            return True
        parts = Subjects(documents, self._context.question).parts(claim, self._context.before)
        origins = {result.document_id, *(each.document_id for each in result.also_from)}
        return not all(
            part.namings and key not in part.documents and documents.is_rival(key, part.documents)
            for part in parts
            for key in origins
        )

    def _in_its_own(self, part: Part, documents: Documents) -> Judgement:
        own = self._within(part)
        if own.verdict not in FAILED:
            return own
        return replace(own, reason=f"For {documents.called(part.documents)}: {own.reason}")

    def _of_part(self, part: Part, documents: Documents) -> Judgement:
        if not part.documents:
            return self._within(part)
        cited = [at for at in self._cited if self._document(at) not in part.documents]
        allowed = [at for at in cited if self._may_speak(at, part, documents)]
        if allowed and len(cited) == len(self._cited):
            first = self._check(part.text, allowed, self._context)
            if first.verdict == "supported":
                return first
        own = self._within(part)
        return self._elsewhere(part, documents, cited, own) if own.verdict in FAILED else own

    def _elsewhere(self, part: Part, documents: Documents, cited: Sequence[int], own: Judgement) -> Judgement:
        """What the other documents make of a part that its own do not bear out."""
        texts, context = self._texts, self._context_of(part)
        places = [*cited, *texts.bearing_on(part.text, lambda key: key not in part.documents, context)]
        if max((texts.overlap(part.bare, at) for at in places), default=0) < LEAST_OVERLAP:
            return own
        allowed = [at for at in places if self._may_speak(at, part, documents)]
        if allowed:
            other = self._check(part.text, allowed, self._context)
            if other.verdict == "supported":
                return other
        others = [at for at in places if at not in allowed]
        # Only for the sake of the reason, so the model reads them only if they fit better.
        near = partial(texts.judged, self._checker.nearest, part.bare, cited=())
        key = max(
            dict.fromkeys(map(self._document, others)),
            key=lambda key: near([at for at in others if self._document(at) == key]).overlap,
            default="",
        )
        others = [at for at in others if self._document(at) == key]
        if near(others).overlap <= near([span.passage for span in own.evidence]).overlap:
            return own
        other = self._check(part.bare, others, replace(context, roles={}))
        if other.verdict != "supported":
            return own
        self._is_misplaced = True
        holder, named = documents.called(frozenset([key])), documents.called(part.documents)
        reason = f"This seems to stand in {holder}, and was not found in {named}."
        if own.verdict == "contradicted":
            return replace(own, reason=f"{own.reason} {reason}")
        return replace(other, verdict="unsupported", score=0.0, reason=reason, working=())

    def _may_speak(self, place: int, part: Part, documents: Documents) -> bool:
        """Whether a passage of another document may bear the claim out."""
        key = self._document(place)
        is_rival = documents.is_rival(key, part.documents)
        if part.namings:
            return all(
                has_name(self._texts.passages[place], each.name) and not (is_rival and each.is_sure)
                for each in part.namings
            )
        has_moved_on = place in self._cited and not part.is_firm
        return not is_rival or has_moved_on or documents.goes_by(key, part.text, part.documents)

    def _within(self, part: Part) -> Judgement:
        """The model's own citation comes first, so that it is not moved to a passage with more like words."""

        def wanted(key: str) -> bool:
            return not part.documents or key in part.documents

        context = self._context_of(part)
        cited = [at for at in self._cited if wanted(self._document(at))]
        places = sorted({*cited, *self._texts.bearing_on(part.text, wanted, context)})
        if cited and cited != places:
            first = self._check(part.said, cited, context)
            if first.verdict not in FAILED:
                return first
        return self._check(part.said, places, context)

    def _has_share(self, part: Part, whole: Judgement) -> bool:
        """Whether its own documents gave evidence, and no other gave one of its figures."""
        own, others = list[str](), list[str]()
        for at, start, end in whole.evidence:
            is_own = self._document(at) in part.documents
            (own if is_own else others).append(self._texts.passages[at][start:end])
        here, there = Numerals(own), Numerals(others)
        is_astray = any(there.holding(x) and not here.holding(x) for x in amounts_in(part.text))
        return bool(own) and not is_astray and (part.is_clause or bool(whole.working))

    def _context_of(self, part: Part) -> Context:
        roles = self._documents.roles_in(part.documents) if self._documents else {}
        before = (*self._context.before, *filter(None, [part.follows]))
        return replace(self._context, before=before, subject=part.words, roles=roles)

    def _check(self, claim: str, places: Sequence[int], context: Context) -> Judgement:
        def check(claim: str, passages: Sequence[str], cited: Sequence[int]) -> Judgement:
            return self._checker.check(claim, passages, cited, context)

        return self._texts.judged(check, claim, places, self._cited)

    def _document(self, place: int) -> str:
        return self._texts.sources[place].document_id


def _together(judgements: Sequence[Judgement]) -> Judgement:
    """The worst, or else the evidence of all."""
    for verdict in (*FAILED, "unchecked"):
        for each in judgements:
            if each.verdict == verdict:
                return each
    supported = [each for each in judgements if each.verdict == "supported"]
    if not supported:
        return judgements[0]
    return replace(
        min(supported, key=lambda each: each.score or 0),
        evidence=tuple(dict.fromkeys(span for each in supported for span in each.evidence)),
        working=tuple(dict.fromkeys(line for each in supported for line in each.working)),
    )
