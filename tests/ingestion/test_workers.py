from unittest.mock import Mock

import pytest

from rag.errors import ReadError
from rag.library.ingestion.workers import ATTEMPTS, persistently
from rag.reading.worker import ReaderEnded


@pytest.mark.parametrize(
    ("error", "attempts"), [(ReaderEnded("In any words."), ATTEMPTS), (ReadError("The reader crashed."), 1)]
)
def test_the_type_of_a_failure_decides_on_another_attempt_and_not_its_words(error, attempts):
    read = Mock(side_effect=error)
    with pytest.raises(ReadError, match=error.message):
        persistently(read)
    assert read.call_count == attempts
