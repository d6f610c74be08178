from tests.about.test_corrections import LEASE


def test_a_document_is_described_corrected_and_reset(app, rag, tmp_path):
    (tmp_path / "shop.txt").write_text(LEASE)
    rag("ingest", "shop.txt")
    assert "Contract · Otter Estates Ltd; Plum Books" in rag("docs").out
    assert "Tenant:     Plum Books" in rag("about", "shop.txt").out

    ran = rag(
        "about", "shop.txt", "--name", "Plum", "--name", "Otter", "--role", "Tenant=Plum", "--title", ""
    )
    assert "Plum; Otter" in ran.out and "Corrected: title, names, roles." in ran.out
    assert "Landlord" not in ran.out and "SHOP LEASE" not in ran.out
    assert rag("about", "shop.txt", "--reset", "title", "--json").json()["corrected"] == ["names", "roles"]
    assert rag("about", "shop.txt", "--reset", "--json").json()["corrected"] == []

    for option, cause in (("--date", "is no date"), ("--role", "is no role")):
        refused = rag("about", "shop.txt", option, "soon")
        assert refused.code and cause in refused.err


def test_an_answer_names_its_focus_unless_it_is_widened(stocked, rag, tmp_path):
    (tmp_path / "shop.txt").write_text(LEASE)
    rag("ingest", "shop.txt")
    question = ("ask", "Who lets the shop to Plum Books?", "--provider", "quotes")
    assert "Taken to mean: shop.txt. To search all documents: --widen" in rag(*question).out
    widened = rag(*question, "--widen")
    assert "Otter Estates" in widened.out and "Taken to mean" not in widened.out
