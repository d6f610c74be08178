from rag.tools.prompts import INSTRUCTIONS, asking, fit_prompt
from rag.types import Source


def sources_of(*texts):
    return [
        Source(
            n=n,
            id=f"p{n}",
            document_id="d",
            document="file.pdf",
            pages=[n],
            section="",
            text=text,
            start=0,
            end=len(text),
            version="v",
        )
        for n, text in enumerate(texts, start=1)
    ]


def build_prompt(question, sources, history, budget):
    return fit_prompt(INSTRUCTIONS, asking(question), sources, history, budget)
