"""`rag cards`."""

from argparse import Namespace
from pathlib import Path

from rag.settings import Settings
from rag.tools.cards import request_for
from rag.tools.cards.anki import to_anki
from rag.tools.cards.marking import is_right
from rag.types import Answer, CitedCard
from ui.cli import output, questions


def cards(settings: Settings, args: Namespace) -> int:
    args.question = request_for(args.subject, args.count)
    made: list[CitedCard] = []

    def show(answer: Answer) -> None:
        made.extend(answer.cards)
        if answer.cards and args.anki:
            Path(args.anki).write_text(to_anki(answer), encoding="utf-8")
            output.remark(f"Wrote {args.anki}. In Anki, choose File › Import.")
        if answer.cards and args.quiz:
            output.remark(" ".join(filter(None, [answer.coverage, answer.notice])))
            _quiz(answer)
        elif not args.json:
            questions.print_answer(answer)

    return questions.ask(settings, args, show) or int(not made)


def _quiz(answer: Answer) -> None:
    """Until every card has been answered rightly, or the input ends."""
    left = answer.cards
    while left:
        try:
            missed = [card for card in left if not _asked(card, answer)]
        except EOFError:
            return
        output.result(
            f"\n{len(left) - len(missed)} of {len(left)} right." + " Now the missed ones." * bool(missed)
        )
        left = missed


def _asked(card: CitedCard, answer: Answer) -> bool:
    output.result("\n" + "\n".join(map(output.one_line, filter(None, [card.topic, card.front]))))
    options = dict(zip("abcd", card.options, strict=False))
    for letter, option in options.items():
        output.result(f"  {letter}) {output.one_line(option)}")
    given = input("> ").strip()
    right = is_right(card, options.get(given.lower(), given))
    place = next(each.place for each in answer.sources if each.n == card.n)
    output.result(output.one_line(f"{'Right' if right else 'Not right'}: {card.back} ({place})"))
    return right
