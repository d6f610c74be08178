import random
import re

import pytest

from rag.library.ingestion.chunker import chunk, index_text
from rag.reading.blocks import Block, Reading

SENTENCE = "The harbour office lets each berth by the month."


def word_pieces(texts):
    return [len(re.findall(r"[a-zA-Z0-9]{1,6}|\S", text)) for text in texts]


def more_than_its_parts(texts):
    return [len(text.encode()) // 3 + text.count("\n") + text.count(" ") // 2 for text in texts]


def cut(*blocks, max_tokens=254):
    return chunk(Reading(list(blocks)), word_pieces, max_tokens)


def prose(sentences, **place):
    return Block(" ".join([SENTENCE] * sentences), **place)


def section(title, sentences):
    path = ("Rules", title)
    return Block(title, "heading", section=path), prose(sentences, section=path)


def random_reading(generator):
    def words(count):
        vocabulary = [
            "berth",
            "Fee.",
            "No.",
            "1,200",
            "quay,",
            "港の食堂。",
            "سفينة؟",
            "👩‍🎨",
            "\n",
            "|",
            "x" * 30,
        ]
        return " ".join(generator.choices(vocabulary, k=count))

    def text():
        if generator.random() < 0.1:
            return generator.choice(
                ["x" * 3000, "港" * 1500, "." * 900, "", "  ", "a" + " " * 2000 + "b", "a\n" * 400]
            )
        return words(generator.choice([1, 3, 10, 40, 300]))

    blocks, page, path = [], generator.choice([None, 1]), ()
    for _ in range(generator.randrange(14)):
        if page and generator.random() < 0.2:
            page += 1
        kind = generator.choice(["heading", "paragraph", "paragraph", "row", "code"])
        if kind == "heading":
            path = (*path[: generator.randrange(4)], text())
            blocks.append(Block(path[-1], kind, page, path))
        elif kind == "row":
            header = generator.choice(["", "Quay | Fee", text()])
            rows = [header, *(f"{words(2)} | {text()}" for _ in range(generator.randrange(6)))]
            blocks += [Block(row, kind, page, path, header) for row in rows]
        else:
            blocks.append(Block(text(), kind, page, path))
    return Reading(blocks)


@pytest.mark.parametrize("seed", range(150))
def test_nothing_is_lost_misplaced_or_too_large(seed):
    generator = random.Random(seed)
    reading = random_reading(generator)
    count = generator.choice([word_pieces, more_than_its_parts])
    max_tokens, max_chars = generator.choice([8, 32, 254, 510]), generator.choice([40, 300, 1100])
    text = reading.text
    page_at = [block.page for block in reading.blocks for _ in range(len(block.text) + 1)]
    position = 0
    for each in chunk(reading, count, max_tokens, max_chars):
        own = text[each.start : each.end]
        assert position <= each.start and not text[position : each.start].strip()
        assert own and own == own.strip()
        assert each.text == (f"{each.header}\n{own}" if each.header else own)
        assert len(each.text) <= max_chars
        assert count([index_text(each)])[0] <= max_tokens
        assert set(page_at[each.start : each.end]) == set(each.pages or [None])
        position = each.end
    assert not text[position:].strip()


def test_sections_stand_alone_with_their_heading():
    chunks = cut(Block("Rules", "heading", section=("Rules",)), *section("Fees", 8), *section("Hours", 8))
    assert [each.section for each in chunks] == [("Rules", "Fees"), ("Rules", "Hours")]
    assert index_text(chunks[1]).startswith("Rules › Hours\nHours\nThe harbour")


def test_short_sections_are_merged_under_the_heading_above_them():
    chunks = cut(*(block for number in range(30) for block in section(f"Rule {number}", 1)))
    assert all(len(each.text) > 200 and each.text.startswith("Rule ") for each in chunks)
    assert {each.section for each in chunks} == {("Rules",)}


@pytest.mark.parametrize("words", [150, 180, 183, 400])
def test_a_heading_is_not_stranded_before_a_long_sentence(words):
    chunks = cut(
        prose(20), Block("Fees", "heading", section=("Fees",)), Block("berth " * words, section=("Fees",))
    )
    assert chunks[1].text.startswith("Fees\nberth berth")


def test_paragraphs_are_kept_whole_if_they_can_be():
    assert [each.text for each in cut(prose(15), prose(12))] == [prose(15).text, prose(12).text]


def test_a_long_paragraph_is_cut_evenly_between_sentences():
    assert [each.text for each in cut(prose(24))] == [prose(12).text] * 2


def test_cjk_is_cut_at_its_stops():
    chunks = cut(Block("港の食堂は朝早くに開きます。" * 60))
    assert len(chunks) == 4 and all(each.text.endswith("。") for each in chunks)


def test_rows_stay_whole_and_each_passage_has_the_header_once():
    header = "Quay | Use | Fee"
    rows = [f"Quay {number} | {' '.join([SENTENCE] * (1 + number % 17))} | 12" for number in range(40)]
    chunks = cut(*(Block(row, "row", header=header) for row in [header, *rows]))
    assert [each.header for each in chunks] == ["", *[header] * (len(chunks) - 1)]
    assert all(each.text.startswith(f"{header}\nQuay ") for each in chunks)
    assert [line for each in chunks for line in each.text.split("\n")[1:]] == rows


def test_tokens_are_counted_in_few_batches():
    batches = []
    reading = Reading([prose(30, page=page) for page in range(1, 200)])
    chunk(reading, lambda texts: batches.append(texts) or word_pieces(texts), 254)
    assert len(batches) <= 4


def test_an_impossible_limit_is_refused():
    with pytest.raises(ValueError, match="at least 8"):
        cut(prose(1), max_tokens=0)


@pytest.mark.parametrize("joint", [" ", "\n"])
def test_a_clause_keeps_its_title(joint):
    for before in range(8, 24):
        clause = f"9.2 Return of Stock.{joint}{prose(15).text}"
        passages = cut(prose(before), *map(Block, clause.split("\n")), prose(3))
        assert any(f"Stock.{joint}The" in passage.text for passage in passages)


def test_a_small_table_is_not_named_after_the_section_beside_it():
    rows = [Block(row, "row", None, ("Fees",), "Quay | Fee") for row in ("Quay | Fee", "North | 12")]
    hours = [Block("Hours", "heading", section=("Hours",)), prose(4, section=("Hours",))]
    passages = cut(*hours, Block("Fees", "heading", section=("Fees",)), *rows)
    assert [(passage.section, passage.text[-2:]) for passage in passages] == [
        (("Hours",), "h."),
        (("Fees",), "12"),
    ]
