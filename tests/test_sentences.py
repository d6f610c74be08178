import random

import pytest

from rag.text.sentences import sentence_spans


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rose 3.5% to $1.20.", "Why?", "Nobody knows!"],
        ["Dr. A. B. Example signed No. 4 on Jan. 5, e.g. Annex C.", "It stands."],
        ["Example Inc. sells to the U.S. Navy.", "So does Sample Ltd.", "The rest don't."],
        ["4.2. Fees are due under clause 7.", "See example.org/a.b for more."],
        ["Item 1A. Risk Factors"],
        ["The answer is no.", "It took 5 ms.", "5 boats left."],
        ['It said "Stop."', "(Nobody did.)", "iPhones rang."],
        ["Fees rose. [1][2]", "Costs fell.[3]", "Both held [4].", "**Done.**", "Yes"],
        ["Wait... what is it?", "Nothing."],
        ["هل وصلت السفينة؟", "نعم وصلت.", "شكرا"],
        ["जहाज़ आ गया।", "धन्यवाद।"],
        ["Судно пришло.", "Это хорошо."],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


def test_cjk_stops_need_no_space_and_a_line_break_ends_a_sentence():
    text = "船が来た。「本当？」はい！\n  Dr.\r\nnext "
    found = [text[start:end] for start, end in sentence_spans(text)]
    assert found == ["船が来た。", "「本当？」", "はい！", "Dr.", "next"]


def test_spans_are_ordered_and_leave_out_only_white_space():
    generator = random.Random(7)
    for _ in range(500):
        text = "".join(
            generator.choices([*"aA1.. \n!?。\"')", "Dr", "[1]", "\xa0"], k=generator.randrange(60))
        )
        parts = [text[start:end] for start, end in sentence_spans(text)]
        assert all(part and part == part.strip() for part in parts)
        assert "".join("".join(parts).split()) == "".join(text.split())
