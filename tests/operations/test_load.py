from benchmarks.load import measure


def test_conversations_during_an_upload_neither_fail_nor_mix(url, wire, tmp_path):
    result = measure(url, wire, tmp_path, conversations=8, pages=40)
    assert result.faults == []
    assert (len(result.answers), result.together) == (16, 8)
    assert result.searchable
