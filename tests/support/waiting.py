import time

from rag.types import LOCAL_USER


def eventually(probe, seconds=120):
    """The first truthy result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def settled(services, document_id, states=("ready", "failed")):
    def probe():
        document = services.library.document(LOCAL_USER, document_id)
        return document if document.status in states else None

    return eventually(probe)
