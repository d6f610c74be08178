"""The checker's error rates, or with --fit its weights.

    python -m benchmarks.checker DATA_DIR FOLDER [SET...] [--misses | --fit]

FOLDER holds the claim sets, each with a claims.jsonl of {"claim", "evidence": [passage], "supported"}, and
`written/`, whose libraries.json lists the documents. These are indexed into DATA_DIR once.

development.jsonl and held_out.jsonl are model-labelled: right answers about those documents, each with a twin
that has one error. Of a claim set, only the half that nothing was fitted on is reported.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean, median

from benchmarks.checker import fitting
from benchmarks.checker.sets import CLAIM_SETS, OWN, Text, checked, claims, collection_of, pairs
from rag.services import Services
from rag.settings import Settings

PAIR_SETS = (*OWN, "written-1", "written-2")


def report(services: Services, name: str, texts: Iterable[Text], misses: bool) -> None:
    shares, seconds = defaultdict[str, list[bool]](list), []
    for text in texts:
        if text.files:
            collection_of(services, text.files)
        started = time.process_time()
        sentences = checked(services, text)
        seconds.append((time.process_time() - started) / max(len(sentences), 1))
        verdicts = {each.verdict for each in sentences} - {"no_claim"}
        if text.is_right:
            shares["right, confirmed"].append(agrees := verdicts == {"supported"})
            shares["right, contradicted"].append("contradicted" in verdicts)
        else:
            flagged = not verdicts.isdisjoint({"unsupported", "contradicted"})
            shares["wrong, flagged"].append(agrees := flagged if text.files else verdicts != {"supported"})
            shares[text.kind].append(agrees)
        if misses and not agrees:
            print(text.is_right, text.kind, [(each.text, each.verdict, each.reason) for each in sentences])
    balanced = (fmean(shares["right, confirmed"]) + fmean(shares["wrong, flagged"])) / 2
    print(
        f"{name}: balanced accuracy {balanced:.3f}, median {median(seconds) * 1000:.0f} ms of CPU a sentence"
    )
    for measure in sorted(filter(None, shares), key=lambda each: ("," not in each, each)):
        print(f"  {measure}: {sum(shares[measure])} of {len(shares[measure])}, {fmean(shares[measure]):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", help=f"of {', '.join([*PAIR_SETS, *CLAIM_SETS])}")
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--fit", action="store_true", help="print the weights for rag/grounding/support.py")
    arguments = parser.parse_args()
    if unknown := set(arguments.sets) - {*PAIR_SETS, *CLAIM_SETS}:
        parser.error(f"There is no set {min(unknown)}.")
    with Services(Settings.from_env(data_dir=arguments.data_dir)) as services:
        services.checker.wait_until_ready()
        if arguments.fit:
            fitting.fit(list(fitting.examples(services, arguments.folder)))
            return
        for name in arguments.sets or ("held_out", "written-2", *CLAIM_SETS):
            folder = arguments.folder
            texts = pairs(folder, name) if name in PAIR_SETS else claims(folder, name, held_out=True)
            report(services, name, texts, arguments.misses)


if __name__ == "__main__":
    main()
