"""Judges what leans on its question or its title: "The Tenant.", "Yes, …", "Fees: it is …"."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches

from rag.grounding.attribution import FAILED, Attribution
from rag.grounding.checker import Checker
from rag.grounding.claims import claim_in, unmentioned
from rag.grounding.evidence import ClaimSearch, Judgement
from rag.grounding.findings import Context
from rag.grounding.grammar import is_sentence
from rag.grounding.lead_ins import label_of, takes_a_side
from rag.grounding.questions import declarative, proposition, yes_or_no
from rag.grounding.sources import SourceTexts
from rag.text.language import is_english
from rag.text.words import FUNCTION_WORDS, content_stems, tokens
from rag.types import Verdict

_POINTS_BACK = re.compile(r"(?:it|they|both|he|she|(?P<owner>its|their|his|her))\b", re.IGNORECASE)
_WRONG = {True: "The answer seems to be no, not yes.", False: "The answer seems to be yes, not no."}
_LIKELY, _SURE = 0.5, 0.85
_MOST_TITLES, _MOST_MENTIONS = 6, 3
_MOSTLY = 0.6  # of a topic's words
_LIKE = 0.85  # how near a mistyped word is to the right one


class Leaning:
    """For one statement. `judge` takes a claim that stands alone."""

    def __init__(
        self,
        checker: Checker,
        texts: SourceTexts,
        context: Context,
        judge: Callable[[str], Judgement],
        attribution: Attribution,
    ) -> None:
        self._checker = checker
        self._texts = texts
        self._context = context
        self._judge = judge
        self._attribution = attribution

    def judge(self, sentence: str) -> Judgement:
        if (denied := unmentioned(sentence)) and (mention := self._mention(*denied)):
            return mention
        if (claim := claim_in(sentence)) is None:
            return Judgement("no_claim")
        is_yes, rest = yes_or_no(claim)
        if is_yes is not None:
            return self._yes_or_no(is_yes, rest)
        if self._is_answer(claim) and (whole := self._with_question(claim)):
            return self._short_answer(claim, whole)
        return self._judge(self._without_topics(claim))

    def _mention(self, document: str, topic: str) -> Judgement | None:
        """No passage can show that a thing is absent, but one can show that it is not."""
        places = self._attribution.places_for(f"{document} mentions it.", topic)
        search = ClaimSearch(topic, [self._texts.passages[at] for at in places])
        phrase = f" {' '.join(content_stems(tokens(topic)))} "
        for piece in search.ranked()[:_MOST_MENTIONS]:
            share = len(search.stems & piece.stems) / max(len(search.stems), 1)
            is_quoted = len(search.stems) > 1 and phrase in f" {' '.join(content_stems(piece.words))} "
            if is_quoted or (
                share >= _MOSTLY and self._lean(piece.prose(), f"This mentions {topic}.") >= _SURE
            ):
                span = piece.span._replace(passage=places[piece.span.passage])
                return Judgement("unsupported", 0.0, "The sources do mention this.", (span,))
        return None

    def _is_answer(self, claim: str) -> bool:
        """It opens the text, or follows only others like it, as in a list."""
        label, value = label_of(claim)
        # "Acme Lease: Ohio" does not say how the two are related, but "Governing law: Ohio" does.
        if label and any(word.islower() and word not in FUNCTION_WORDS for word in claim.split()):
            return False
        return ": " not in value and not any(map(is_sentence, self._context.before))

    def _with_question(self, claim: str) -> str | None:
        label, value = label_of(claim)
        if not declarative(self._context.question, value):
            return None
        whole = declarative(self._respelled(self._context.question, claim), value)
        return f"{label}: {whole}" if label and whole else whole

    def _short_answer(self, answer: str, whole: str) -> Judgement:
        own = self._judge(whole)
        if own.verdict not in ("supported", "unsupported") or re.search(r"\d", answer):
            return own
        if own.verdict == "supported" or not self._context.after:
            return own
        # The question's wording may be far from the source's, and the next sentence nearer.
        following = self._context.after[0]
        lean = self._lean(following, whole)
        if -_LIKELY < lean < _SURE and (pronoun := _POINTS_BACK.match(following)):
            name = answer.rstrip(".") + "'s" * bool(pronoun["owner"])
            lean, following = 1, name + following[pronoun.end() :]
        is_degree = lean > -_SURE and re.fullmatch(r"(?:\w+ )?\w+(?<=ly)\.?", answer)  # "Very heavily."
        reason = self._judge(following) if lean >= _SURE or is_degree else own
        return reason if reason.verdict == "supported" else own

    def _yes_or_no(self, is_yes: bool, rest: str) -> Judgement:
        question = "" if self._context.before else self._context.question
        asked = proposition(question)
        # It stands or falls with the sentence that gives the reason.
        sentence = rest or claim_in("".join(self._context.after[:1]))
        if sentence:
            reason = self._judge(sentence)
            if asked and reason.verdict not in FAILED:
                reason = self._against(reason, sentence, asked, is_yes) or reason
            if rest or reason.verdict == "supported" or reason.reason == _WRONG[is_yes]:
                return reason
        if not asked:
            return Judgement("unchecked", reason="A yes or no cannot be checked without its question.")
        affirmed = self._judge(self._respelled(asked, ""))
        if is_yes or affirmed.verdict == "unchecked":
            return affirmed
        if affirmed.verdict == "supported":
            return _wrong(affirmed, "contradicted", is_yes)
        if affirmed.verdict == "contradicted":
            return replace(affirmed, verdict="supported", score=1.0, reason=None)
        return self._judge(proposition(question, False) or "") if is_english(asked) is not False else affirmed

    def _against(self, judgement: Judgement, sentence: str, asked: str, is_yes: bool) -> Judgement | None:
        """The verdict on a yes or no, if the true sentence after it, or its source, answers the other way."""
        sign = -1 if is_yes else 1
        if (by_sentence := sign * self._lean(sentence, asked)) < -_LIKELY:
            return None
        by_source = sign * self._lean(self._quoted(judgement), asked)
        if by_sentence + by_source < _SURE:
            return None
        is_sure = min(by_sentence, by_source) > _SURE
        return _wrong(judgement, "contradicted" if is_sure else "unsupported", is_yes)

    def _lean(self, premise: str, claim: str) -> float:
        """From 1, if it surely affirms the claim, to -1, if it surely denies it."""
        found = self._checker.infer(premise, claim) if premise else None
        return math.exp(found.entailment) - math.exp(found.contradiction) if found else 0.0

    def _quoted(self, judgement: Judgement) -> str:
        return " ".join(each.text for each in self._texts.evidence(judgement))

    def _without_topics(self, claim: str) -> str:
        """ "Fees: the rent is due" says no more than its sentence, but "Acme: the rent is due" does."""
        titles, rest = list[str](), claim
        while len(titles) < _MOST_TITLES and (parts := label_of(rest))[0]:
            titles, rest = [*titles, parts[0]], parts[1]
        if not titles or not is_sentence(rest):
            return claim
        meant = titles[-1] if _POINTS_BACK.match(rest) else None
        return ": ".join([*(x for x in titles if x == meant or self._says_something(x, claim)), rest])

    def _says_something(self, title: str, claim: str) -> bool:
        if re.search(r"\d|\w[A-Z]|['’]s\b", title) or takes_a_side(title):
            return True
        if self._attribution.names_documents(f"{title}:"):
            return True
        # A name is a word that the sources never write in lower case.
        near = self._near(claim)
        names = [word for word in title.split() if word.istitle() and word.lower() not in FUNCTION_WORDS]
        if re.search(rf"[a-z,] {re.escape(title)}\b", near) and len(names) > 1:
            return True
        return any(name in near and not re.search(rf"\b{re.escape(name.lower())}\b", near) for name in names)

    def _respelled(self, question: str, answer: str) -> str:
        """With the sources' spelling of the words that were mistyped."""
        known = set(tokens(self._near(f"{answer} {question}".strip())))
        stems = set(content_stems(list(known)))

        def mended(word: re.Match[str]) -> str:
            if stems.issuperset(content_stems([word[0]])):
                return word[0]
            alike = sorted(each for each in known if each[0] == word[0][0] and each[-1] == word[0][-1])
            return next(iter(get_close_matches(word[0], alike, 1, _LIKE)), word[0])

        return re.sub(r"\b[a-z]{6,30}\b", mended, question)

    def _near(self, text: str) -> str:
        places = self._texts.bearing_on(text, lambda _: True, self._context)
        return "\n".join(self._texts.passages[at] for at in places)


def _wrong(judgement: Judgement, verdict: Verdict, is_yes: bool) -> Judgement:
    return replace(judgement, verdict=verdict, score=0.0, reason=_WRONG[is_yes])
