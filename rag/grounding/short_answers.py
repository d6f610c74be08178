"""Judges what leans on its question or its title: "The Tenant.", "Yes, …", "Fees: it is …"."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches

from rag.grounding.attribution import FAILED
from rag.grounding.checker import Checker
from rag.grounding.claims import claim_in, unmentioned
from rag.grounding.evidence import Judgement
from rag.grounding.findings import Context
from rag.grounding.grammar import is_sentence
from rag.grounding.lead_ins import TELLING, label_of
from rag.grounding.questions import declarative, proposition, yes_or_no
from rag.grounding.sources import SourceTexts
from rag.text.language import word_set
from rag.text.words import FUNCTION_WORDS, content_stems, tokens
from rag.types import Verdict

_POINTS_BACK = re.compile(r"(?:it|they|both|he|she|(?P<owner>its|their|his|her))\b", re.IGNORECASE)
_PARTIES = word_set("landlord tenant lessor lessee buyer seller supplier customer employer employee")
_OTHER_ANSWER = "The source seems to give another answer."
_SURE = math.log(0.9)
_LIKE = 0.85  # how near a mistyped word is to the right one


class Leaning:
    """For one statement. `judge` takes a claim that stands alone."""

    def __init__(
        self, checker: Checker, texts: SourceTexts, context: Context, judge: Callable[[str], Judgement]
    ) -> None:
        self._checker = checker
        self._texts = texts
        self._context = context
        self._judge = judge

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
        found = self._judge(f"{document} mentions {topic}.")
        quoted = " ".join(each.text for each in self._texts.evidence(found))
        wanted = set(content_stems(tokens(topic)))
        if not wanted or not wanted <= set(content_stems(tokens(quoted))):
            return None
        if not self._stance(quoted, f"This mentions {topic}."):
            return None
        return replace(found, verdict="unsupported", score=0.0, reason="The sources do mention this.")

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
        # Nearly all its words are the question's, so it is close to the source even when it is wrong.
        stances = {self._stance(each.text, whole) for each in self._texts.evidence(own)}
        if False in stances and True not in stances:
            return replace(own, verdict="unsupported", score=0.0, reason=own.reason or _OTHER_ANSWER)
        if own.verdict == "supported" or not self._context.after:
            return own
        # The question's wording may be far from the source's, and the next sentence nearer.
        following = self._context.after[0]
        stance = self._stance(following, whole)
        if stance is None and (pronoun := _POINTS_BACK.match(following)):
            name = answer.rstrip(".") + "'s" * bool(pronoun["owner"])
            stance, following = True, name + following[pronoun.end() :]
        is_degree = stance is None and re.fullmatch(r"(?:\w+ )?\w+(?<=ly)\.?", answer)  # "Very heavily."
        reason = self._judge(following) if stance or is_degree else own
        return reason if reason.verdict == "supported" else own

    def _yes_or_no(self, is_yes: bool, rest: str) -> Judgement:
        question, after = "" if self._context.before else self._context.question, self._context.after
        asked = proposition(question)
        if rest:
            own = self._judge(rest)
            return self._against(own, rest, asked, is_yes) or own if asked else own
        own = Judgement("unchecked", reason="A yes or no cannot be checked without its question.")
        if asked and (said := proposition(question, is_yes)):
            own = self._judge(self._respelled(said, ""))
        if asked and not is_yes and own.verdict != "supported":
            opposite = self._judge(asked)
            if opposite.verdict == "supported":
                own = _wrong(opposite, "contradicted", is_yes)
            elif opposite.verdict == "contradicted":
                own = replace(opposite, verdict="supported", score=1.0, reason=None)
        if own.verdict == "supported" or not after or claim_in(after[0]) is None:
            return own
        # It stands or falls with the sentence that gives the reason.
        reason = self._judge(after[0])
        if not asked:
            return reason if reason.verdict == "supported" else own
        return self._against(reason, after[0], asked, is_yes) or (
            reason if reason.verdict == "supported" else own
        )

    def _against(self, judgement: Judgement, sentence: str, asked: str, is_yes: bool) -> Judgement | None:
        """The verdict on a yes or no, if the true sentence after it, or its source, answers the other way."""
        if judgement.verdict in FAILED:
            return None
        by_sentence = self._stance(sentence, asked)
        if by_sentence is is_yes:
            return None
        quoted = " ".join(each.text for each in self._texts.evidence(judgement))
        by_source = self._stance(quoted, asked) if quoted else None
        if by_source is is_yes or (by_sentence is None and by_source is None):
            return None
        return _wrong(judgement, "contradicted" if by_source is by_sentence else "unsupported", is_yes)

    def _stance(self, premise: str, claim: str) -> bool | None:
        """Whether it surely affirms the claim, or surely denies it."""
        found = self._checker.infer(premise, claim)
        if not found or max(found.entailment, found.contradiction) < _SURE:
            return None
        return found.entailment > found.contradiction

    def _without_topics(self, claim: str) -> str:
        """ "Fees: the rent is due" says no more than its sentence, but "Acme: the rent is due" does."""
        titles, rest = list[str](), claim
        while (parts := label_of(rest))[0]:
            titles, rest = [*titles, parts[0]], parts[1]
        if not titles or not is_sentence(rest):
            return claim
        return ": ".join([*(each for each in titles if self._says_something(each, claim)), rest])

    def _says_something(self, title: str, claim: str) -> bool:
        words, written = tokens(title), title.split()
        if re.search(r"\d|\w[A-Z]|['’]s\b", title) or not (TELLING | _PARTIES).isdisjoint(words):
            return True
        # A name is a word that the sources never write in lower case.
        near = self._near(claim)
        names = [word for word in written if word.istitle() and word.lower() not in FUNCTION_WORDS]
        if re.search(rf"[a-z,] {re.escape(title)}\b", near) and len(names) > 1:
            return True
        return any(name in near and not re.search(rf"\b{re.escape(name.lower())}\b", near) for name in names)

    def _respelled(self, question: str, answer: str) -> str:
        """With the sources' spelling of the words that were mistyped."""
        known = set(tokens(self._near(f"{answer} {question}")))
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
    reason = f"The answer seems to be {'no, not yes' if is_yes else 'yes, not no'}."
    return replace(judgement, verdict=verdict, score=0.0, reason=reason)
