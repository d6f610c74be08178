"""How often the evaluation's scorer calls right answers right, and wrong ones wrong.

    python -m benchmarks.scorer WRITTEN [SET...] [--sources DATA_DIR] [--misses]

WRITTEN is a folder with texts.jsonl: right answers, each followed by a twin that has one error. `written-1`
and `written-2` are every second pair. The right answer is the expected one. Scored against it are its twin,
and, as right answers that are not a mere copy, its first sentence alone, and the whole against that sentence.
`twins` are the checker's own development pairs, taken in the same way.

development.jsonl and held_out.jsonl are model-labelled: an expected answer, with right and wrong answers in
other words. The scorer was developed on `development`, `twins` and `written-1`.

With --sources, answers are also checked against their documents, as in a run. That indexes them once.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.checker.sets import Text, checked, pairs
from rag.evaluation.scoring import Scorer
from rag.grounding.statements import split_answer
from rag.services import Services
from rag.settings import Settings

OWN = ("development", "held_out")
SETS = (*OWN, "twins", "written-1", "written-2")


class Item(NamedTuple):
    kind: str
    truth: str
    expected: str
    answer: Text


def items(folder: Path, name: str) -> Iterator[Item]:
    if name in OWN:
        for row in map(json.loads, (Path(__file__).parent / f"{name}.jsonl").read_bytes().splitlines()):
            for truth in ("right", "wrong"):
                for text in row[truth]:
                    answer = Text(text, truth == "right", 0, question=row["question"])
                    yield Item("reworded", truth, row["expected"], answer)
        return
    texts = list(pairs(folder.parent, "development" if name == "twins" else name, folder.name))
    for right, wrong in zip(texts[::2], texts[1::2], strict=True):
        yield Item(wrong.kind, "wrong", right.text, wrong)
        text, (first, *rest) = split_answer(right.text)
        if rest and "\n" not in text:  # a list's lead-in answers nothing
            yield Item("shorter", "right", right.text, right._replace(text=text[: first.end]))
            yield Item("longer", "right", text[: first.end], right)


def report(services: Services, name: str, arguments: argparse.Namespace) -> None:
    scorer, counts = Scorer(services.encoders), defaultdict[str, Counter[str]](Counter)
    seconds = 0.0
    for kind, truth, expected, answer in items(arguments.written, name):
        sentences = checked(services, answer) if arguments.sources and answer.files else []
        started = time.process_time()
        score = scorer.score(answer.question, [expected], answer.text, {each.verdict for each in sentences})
        seconds += time.process_time() - started
        for key in (truth, f"{truth}, {kind}"):
            counts[key][score.verdict] += 1
        if arguments.misses and score.verdict != truth:
            print(f"{truth} ({kind}): {score}\n  Q {answer.question}\n  E {expected!r}\n  A {answer.text!r}")
    balanced = sum(counts[truth][truth] / counts[truth].total() for truth in ("right", "wrong")) / 2
    each = seconds / (counts["right"].total() + counts["wrong"].total())
    print(
        f"{name}: balanced accuracy {balanced:.3f}, with unsure as a miss; {each * 1000:.0f} ms of CPU each"
    )
    for key, said in sorted(counts.items()):
        print(f"  {key}: called right {said['right']}, unsure {said['unsure']}, wrong {said['wrong']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("written", type=Path)
    parser.add_argument("sets", nargs="*", help=f"of {', '.join(SETS)}")
    parser.add_argument("--sources", type=Path, metavar="DATA_DIR")
    parser.add_argument("--misses", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.sets) - set(SETS):
        parser.error(f"There is no set {min(unknown)}.")
    with (
        TemporaryDirectory() as empty,
        Services(Settings.from_env(data_dir=arguments.sources or Path(empty))) as services,
    ):
        services.checker.wait_until_ready()
        services.checker.wait_for_other_languages()
        for name in arguments.sets or ("held_out", "written-2"):
            report(services, name, arguments)


if __name__ == "__main__":
    main()
