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
