import pytest

SRT = (
    "1\n00:00:01,000 --> 00:00:02,000\nQuay four\n\n2\n00:00:02,000 --> 00:00:04,500\nis closed.\n\n"
    "3\n01:02:03,000 --> 01:02:04,000\n42\n\n4\n01:05:00,000 --> 01:05:01,000\nGood night.\n"
)
SAID = [("Quay four is closed.", (1, 4.5)), ("42", (3723, 3724)), ("Good night.", (3900, 3901))]
VTT = (
    "WEBVTT - Harbour\nKind: captions\n\nSTYLE\n::cue { color: red }\n\n"
    "intro\n00:01.000 --> 00:02.000 line:0\n<c.loud>Quay</c> four\n\nNOTE check\nthis\n\n"
    "b7f1/2-0\n00:02.000 --> 00:04.500\nis&nbsp;closed.\n\n01:02:03.000 --> 01:02:04.000\n42\n\n"
    "01:05:00.000 --> 01:05:01.000\nGood night."
)
ASS = (
    "[Script Info]\n[Events]\nDialogue: 0,1:05:00.00,1:05:01.00,A,,0,0,0,,Good\\hnight.\n"
    "Dialogue: 0,0:00:01.00,0:00:04.50,A,,0,0,0,,{\\i1}Quay four\\Nis closed.\n"
    "Dialogue: 1,0:00:01.00,0:00:04.50,A,,0,0,0,,Quay four\\Nis closed.\n"
    "Dialogue: 0,1:02:03.00,1:02:04.00,A,,0,0,0,,42\n"
)
SBV = (
    "0:00:01.000,0:00:04.500\nQuay four\nis closed.\n\n1:02:03.000,1:02:04.000\n42\n\n"
    "1:05:00.000,1:05:01.000\nGood night."
)
FORMS = {
    "plain.srt": SRT,
    "renamed.txt": SRT,
    "windows.srt": SRT.replace("\n", "\r\n").encode("utf-16"),
    "double-spaced.srt": SRT.replace("\n", "\n\n"),
    "packed.srt": SRT.replace("\n\n", "\n"),
    "padded.srt": "\n\n" + SRT.replace("\n", " \t\n"),
    "dots.srt": SRT.replace(",", "."),
    "colons.srt": SRT.replace(",", ":"),
    "autocorrected.srt": SRT.replace("-->", "–>"),
    "tagged.srt": SRT.replace("Quay four", '{\\an8}<FONT color="red"><i>Quay</i> four</FONT>'),
    "overlapping.srt": SRT.replace("--> 00:00:02,000", "--> 00:00:04,000"),
    "one-line.srt": SRT.replace("000\nQuay", "000 X1:40 Y1:20 Quay"),
    "a.vtt": VTT,
    "a.ass": ASS,
    "a.sbv": SBV,
}


def spoken(reading):
    return [(block.text, block.seconds) for block in reading.blocks]


def vtt(*cues):
    return "WEBVTT\n\n" + "".join(f"00:{n:02}.000 --> 00:{n + 1:02}.000\n{x}\n\n" for n, x in enumerate(cues))


@pytest.mark.parametrize("name", FORMS)
def test_cues_become_sentences_with_their_times(read, name):
    reading = read(FORMS[name], name)
    assert (spoken(reading), reading.seconds, reading.warnings) == (SAID, 3901, [])


@pytest.mark.parametrize("form", ["<v {}>{}</v>", "{}: {}"], ids=["teams", "zoom"])
def test_each_sentence_names_its_speaker_once(read, form):
    turns = [("Ada Oak", "We ship"), ("Ada Oak", "in May. It is late"), ("Bo", "No."), ("Ada Oak", "No.")]
    said = read(vtt(*(form.format(*turn) for turn in turns)), "a.vtt").text.split("\n")
    assert said == ["Ada Oak: We ship in May.", "Ada Oak: It is late", "Bo: No.", "Ada Oak: No."]


def test_a_name_is_not_carried_past_its_sentence(read):
    text = vtt("<v Ada>We ship", "in May.", "Who says?", "<v Bo>I do. <v Cy>So do I.")
    assert read(text, "a.vtt").text == "Ada: We ship in May.\nWho says?\nBo: I do.\nCy: So do I."


def test_rolling_captions_are_not_repeated_but_a_repeated_word_is(read):
    rolling = (
        "WEBVTT\n\n00:00.000 --> 00:01.990 align:start\n \nthe<00:00.500><c> ferry</c>\n\n"
        "00:01.990 --> 00:02.000\nthe ferry\n \n\n"
        "00:02.000 --> 00:03.990\nthe ferry\nleaves<00:02.500><c> at</c>\n\n"
        "00:03.990 --> 00:04.000\nleaves at\n \n\n00:04.000 --> 00:06.000\nleaves at\nnoon\n"
    )
    assert spoken(read(rolling, "a.en.vtt")) == [("the ferry leaves at noon", (0, 6))]
    assert read(vtt("Stop.", "Stop."), "a.vtt").text == "Stop.\nStop."


def test_a_broken_time_is_reported_and_its_words_are_kept(read):
    reading = read(SRT.replace("00:00:02,000 -->", "00:0O:02,000 -->"), "a.srt")
    assert spoken(reading)[0] == ("Quay four is closed.", (1, 2))
    assert reading.warnings == ["The time on line 6 cannot be read, so its words have the time before."]


@pytest.mark.parametrize(
    "text", ["9:00,9:30,Welcome\n9:30,10:00,Talks\n", "9:00 -> 9:30 Welcome\nThen talks.\n"]
)
def test_a_timetable_is_no_subtitle_file(read, text):
    reading = read(text, "a.txt")
    assert "Welcome" in reading.text and reading.seconds is None
