import pytest

from rag.errors import InvalidInput
from rag.library.files import find_files
from rag.settings import Settings
from rag.text.names import document_name


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("2024\\Q1\\report.pdf", "2024/Q1/report.pdf"),
        ("../../etc/notes.txt", "etc/notes.txt"),
        ("Re\u0301sume\u0301.pdf", "Résumé.pdf"),
        ("年报/عقد.pdf", "年报/عقد.pdf"),
        ("a\x1b[2Jb.txt", "a\ufffd[2Jb.txt"),
    ],
)
def test_document_names(given, name):
    assert document_name(given) == name


def test_files_of_one_name_in_different_folders_stay_apart(tmp_path):
    for name in ("a/notes.txt", "b/notes.txt", "b/sub/only.txt", "b/.git/config", "b/~$draft.docx"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    assert set(find_files([tmp_path / "a", tmp_path / "b"])) == {"a/notes.txt", "b/notes.txt", "sub/only.txt"}
    assert set(find_files([tmp_path / "a/notes.txt", tmp_path / "b/notes.txt"])) == {
        "a/notes.txt",
        "b/notes.txt",
    }
    with pytest.raises(InvalidInput, match="no file or folder"):
        find_files([tmp_path / "missing"])


def test_a_bad_setting_is_named_and_a_blank_one_is_unset():
    assert Settings.from_env({"TOP_K_CHUNKS": " ", "LLM_PROVIDER": "Groq"}).llm_provider == "groq"
    with pytest.raises(InvalidInput, match="TOP_K_CHUNKS cannot be 'many'"):
        Settings.from_env({"TOP_K_CHUNKS": "many"})
