"""Turns a question and its short answer into one statement."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rag.grounding import grammar
from rag.grounding.grammar import ASKING, BE, DETERMINERS, PREPOSITIONS, bare, is_auxiliary, uncapitalised
from rag.grounding.rows import unit_in, with_unit
from rag.text.language import is_english, word_set
from rag.text.sentences import whole_sentence_spans
from rag.text.words import content_stems, tokens

_ECHO = (
    r"(?:it|he|she|they|you|we|there) (?:is|are|was|were|do|does|did|has|have"
    r"|can?|may|must|should|wo|will)(?: ?not|n['’]t)?[.!]?$"
)
_YES_OR_NO = re.compile(
    r"(?:(?P<yes>yes|correct|ja|oui|s[íì]|sim|tak|да|是的?|はい)|no"
    r"|not (?:yet|really|quite|at all)|nein|non|não|nee|nej|nie|нет|不是?|否|いいえ)"
    r"(?:[.!。！]?$|[,:;!] |[，、]| ?[–—] ?| - )"
    # "Yes, it does." says no more than "Yes."
    rf"(?:{_ECHO})?|(?=(?P<echo>{_ECHO}))(?P=echo)",
    re.IGNORECASE,
)
_POLITE = re.compile(
    r"^(?:(?:please|so|and|ok|hi|hey|q|question)[,:]? |do you know "
    r"|(?:(?:can|could) you )?(?:please )?(?:tell|remind) me,? )+",
    re.IGNORECASE,
)
SECOND_QUESTION = re.compile(r",? (?:and|or) (?:\w{2,4} )?(?:who|what|which|when|where|why|how|if so)\b.*")
_COUNTED = re.compile(
    r"^(?:only )?(?:one|two|three|four|five|\d)(?: of them)?(?: (?:are|is|do|does|did|were|have))?: ",
    re.IGNORECASE,
)
# "The Tenant does." and "That would be the Tenant."
_STANDS_IN = re.compile(r"^That(?:['’]s| is| would be) | (?:does|do|did|is|are|must|has)(?=\.?$)")
# A name and what may be its verb, or a phrase that explains itself.
_MAY_BE_CLAUSE = re.compile(r"^[A-Z][a-z]*+[A-Z]\S*+ [a-z]++(?<=s) (?:as|to|on|in|with) |, (?:who|which) ")
_REQUESTS = word_set("show give list summarize summarise explain describe compare write make put pull catch")
# After "does" or "can" a verb must come, so those that are also nouns count.
_VERBS = grammar.VERBS | word_set(
    "have be use cut cost work help end repair charge offer affect play start sign"
)
_ADVERBS = {"when": "in", "where": "in", "why": "because of", "how": "by"}
_LONGEST_ANSWER = 16  # words
_MOST_KEYWORDS = 8
_LONGEST_QUESTION = 1000  # characters that are read


def yes_or_no(answer: str) -> tuple[bool | None, str]:
    """Which of them it opens with, if either, and the rest."""
    if not (opening := _YES_OR_NO.match(answer)):
        return None, answer
    is_yes = "not" not in tokens(opening["echo"]) if opening["echo"] else bool(opening["yes"])
    return is_yes, answer[opening.end() :]


def declarative(question: str, answer: str) -> str | None:
    """ "Who repairs the roof?" and "The Tenant." give "The Tenant repairs the roof."

    None if the answer is a statement already, or the question is not one that it fits into.
    """
    is_yes, rest = yes_or_no(answer)
    if is_yes is not None:
        return rest or proposition(question, is_yes)
    answer = _STANDS_IN.sub("", _COUNTED.sub("", answer)).rstrip(".!。")
    is_foreign = is_english(question) is False or is_english(answer) is False
    if (
        grammar.is_sentence(answer)
        or _MAY_BE_CLAUSE.search(answer)
        or not 0 < len(tokens(answer)) <= _LONGEST_ANSWER
    ):
        return None
    for setting, words in _asked(question):
        asked, said = (set(content_stems(tokens(each))) for each in (" ".join(words), answer))
        if len(asked & said) > max(1, len(asked) / 2):  # it repeats the question, so it stands alone
            return None
        unit = " ".join(words)
        if filled := _filled(unit_in(unit)[0].split(), with_unit(answer, unit)):
            return f"{setting}{filled}."
    topic = " ".join(question.split()).strip(" ¿?？.")
    if not topic or len(topic.split()) > (20 if is_foreign else _MOST_KEYWORDS):
        return None
    return None if bare(topic.split()[0]) in _REQUESTS else f"{topic}{'?' if is_foreign else ':'} {answer}."


def proposition(question: str, is_true: bool = True) -> str | None:
    """What a "Yes" or a "No" to the question asserts. None if it asks for neither."""
    for setting, words in _asked(question):
        if bare(words[0]) in ("if", "whether"):
            verb = grammar.verb_place(words[1:])
            return (
                f"{setting}{'' if is_true else 'it is not true that '}{' '.join(words[1:])}."
                if verb
                else None
            )
        # A "Yes" to "Isn't it due?" may mean either.
        if is_auxiliary(bare(words[0])) and not bare(words[0]).endswith("n't") and len(words) > 2:
            said = " ".join(_uninverted(words, is_true))
            said = re.sub(r"\b(?:any(?=thing|one|\b)|either\b)", "some", said) if is_true else said
            return f"{setting}{said}."
    if is_true and is_english(question) is False:  # most languages ask in the words of a statement
        first = question[slice(*whole_sentence_spans(question)[0])]
        return f"{first.strip(' ¿?？吗').removeprefix('Est-ce que ')}."
    return None


def _asked(question: str) -> Iterator[tuple[str, list[str]]]:
    """Each clause that may be the question, after its setting, such as "Under the lease, "."""
    question = re.sub(r"(?i)\b(who|what|where|when|how)['’]?s\b", r"\1 is", question[:_LONGEST_QUESTION])
    for start, end in whole_sentence_spans(question.replace("? ", "?\n")):
        sentence = _POLITE.sub("", question[start:end]).rstrip("?.! ")
        for cut in (0, *(comma.end() for comma in re.finditer(r"[,:] ", sentence))):
            if words := SECOND_QUESTION.sub("", sentence[cut:]).split():
                is_setting = cut and bare(sentence.split()[0]) in PREPOSITIONS | {"if"}
                yield sentence[:cut] if is_setting else "", words


def _filled(words: list[str], answer: str) -> str | None:
    preposition = bare(words[0]) if words and bare(words[0]) in PREPOSITIONS else ""
    words = words[bool(preposition) :]
    if len(words) < 2 or (asking := bare(words[0])) not in ASKING:
        return None
    # The verb ends the phrase that the answer replaces, as in "which type of debt | received".
    is_alone = asking in ("who", "whom", "when", "where", "why") or (
        asking == "what" and words[1].endswith("s")
    )
    first = next((at for at, word in enumerate(words) if is_auxiliary(word)), None)
    verb = (
        1 if is_alone and first != 2 else grammar.verb_place(["it's", *words[1:]]) if first is None else first
    )
    if asking in ("which", "what") and first and (earlier := grammar.verb_place(["x", *words[1:first]])):
        verb = earlier if first - earlier > 1 else verb
    if asking == "what" and (grammar.is_past(words[1])):
        verb = 1
    if verb is None:
        return f"{' '.join(words[1 + (asking == 'how') :])}: {answer}"
    phrase, clause = [bare(word) for word in words[1:verb]], words[verb:]
    if phrase[1:] and phrase[0] in ("many", "much") and tokens(answer)[-1:] != tokens(phrase[-1]):
        answer = " ".join([answer, *["of"] * (phrase[0] == "much"), *words[2:verb]])
    if asking == "whose":
        answer = " ".join([f"{answer}'s", *words[1:verb]])
    following = clause[1] if clause[1:] else ""
    has_subject = not (grammar.is_past(following) or following in _VERBS or following in PREPOSITIONS)
    if bare(clause[0]) in BE and asking in ("who", "which") + ("how",) * (phrase[:1] == ["many"]):
        has_subject = has_subject and (following in DETERMINERS or not following.islower())
    elif bare(clause[0]) in ("has", "have", "had"):
        has_subject = has_subject and any(
            grammar.is_past(b) and a not in DETERMINERS for a, b in pairwise(clause[1:])
        )
    elif bare(clause[0]) not in BE | {"do", "does", "did"}:
        has_subject = following in DETERMINERS | grammar.PRONOUNS or not following.islower()
    if not (is_auxiliary(clause[0]) and following and has_subject) or following in ("not", "be"):
        return " ".join([answer, *clause])
    if bare(answer.split()[0]) not in PREPOSITIONS | grammar.CONJUNCTIONS and (preposition or not phrase):
        is_day = asking == "when" and re.search(r"\b\d\d?\b|day\b", answer)
        answer = (
            f"{preposition or ('on' if is_day else _ADVERBS.get(asking, ''))} {uncapitalised(answer)}".strip()
        )
    is_passive = grammar.is_past(clause[-1]) or bare(clause[-1]) in PREPOSITIONS | {"due"}
    if bare(clause[0]) in BE and not is_passive:
        return " ".join([*clause[1:], clause[0], uncapitalised(answer)])
    return " ".join([*_uninverted(clause), uncapitalised(answer)])


def _uninverted(words: list[str], is_true: bool = True) -> list[str]:
    """ "Must the tenant pay" gives "the tenant must pay"."""
    auxiliary, *rest = words
    auxiliary, at = bare(auxiliary), _subject_length(bare(auxiliary), rest)
    subject, predicate = rest[:at], rest[at:]
    if is_true and predicate and auxiliary in ("do", "does") and not re.search("[^s]s$", predicate[0]):
        verb = predicate[0]
        if auxiliary == "does":
            verb = (
                "has"
                if verb == "have"
                else re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|h|x|o)$", r"\1e", verb)) + "s"
            )
        return [*subject, verb, *predicate[1:]]
    return [*subject, auxiliary, *([] if is_true else ["not"]), *predicate]


def _subject_length(auxiliary: str, words: list[str]) -> int:
    if bare(words[0]) in grammar.PRONOUNS:
        return 1
    takes_participle = auxiliary in BE | {"has", "have", "had"}
    least = 1 + (bare(words[0]) in DETERMINERS or bare(words[0]).endswith("'s"))
    for at in range(least, len(words)):
        word, previous = words[at], bare(words[at - 1])
        if previous in DETERMINERS | PREPOSITIONS or previous.endswith("'s") or word.isdigit():
            continue
        if grammar.is_past(word) if takes_participle else word in _VERBS:
            return at
        if word in DETERMINERS | grammar.CONJUNCTIONS | PREPOSITIONS - {"of"}:  # the verb has gone by
            if at == 1 and words[0].endswith("ing"):  # "assigning the lease" is the subject
                continue
            return max(
                least, at - (words[at - 1].islower() and not (takes_participle and word in DETERMINERS))
            )
        if word.islower() and not words[at - 1].islower() and least == 1 and word not in ("and", "of"):
            return at
    return max(1, len(words) - 1)
