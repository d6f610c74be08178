from pathlib import Path
from rag.reading.blocks import Block, Progress, Reading


def read_file(path: Path, name: str, progress: Progress) -> Reading:
    data = path.read_bytes()
    if data.startswith(b"%PDF"):
        from rag.reading.pdf import read_pdf

        return read_pdf(path, progress)
    return Reading([Block(line) for line in data.decode().splitlines() if line.strip()])
