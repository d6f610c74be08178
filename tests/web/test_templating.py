from rag.models.encoders.loader import ModelStatus
from ui.web.templating import commands, render


def test_commands_are_set_as_code_and_nothing_else_is_markup():
    assert commands("Run `a <b>` <i>") == "Run <code>a &lt;b&gt;</code> &lt;i&gt;"


def test_a_model_download_shows_its_progress_and_a_failure_its_cause():
    downloading = ModelStatus("embedder", "small", "downloading", 0.25, "")
    failed = ModelStatus("reranker", "large", "failed", None, "There is no network.")
    html = render("encoders.html", encoders=[downloading, failed], outdated=0, older=0)
    assert 'value="0.25"' in html
    assert "There is no network." in html
