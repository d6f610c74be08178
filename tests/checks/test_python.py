import pytest

from rag import Checked, Footnote, FootnoteError
from tests.support.texts import LEASE


def test_a_program_checks_a_text_or_a_file(settings, encoders, tmp_path):
    (lease := tmp_path / "lease.md").write_text(LEASE)
    (draft := tmp_path / "draft.html").write_text("<html><p>The monthly rent is 2,600 euros.</p></html>")
    seen = []
    with Footnote(settings) as footnote:
        footnote.ingest(lease)
        checked = footnote.check("The monthly rent is 2,400 euros.", on_sentence=lambda *x: seen.append(x))
        assert isinstance(checked, Checked) and seen == [(checked.sentences[0], 1, 1)]
        assert (checked.sentences[0].verdict, checked.sources[0].document) == ("supported", "lease.md")
        assert [each.verdict for each in footnote.check(draft).sentences] == ["contradicted"]
        with pytest.raises(FootnoteError, match="cannot be opened"):
            footnote.check(tmp_path / "absent.docx")
