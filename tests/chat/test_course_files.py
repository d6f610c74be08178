"""What "the slides", "the video" and "my notes" mean among the files of a course."""

import io

import pytest
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

from rag.retrieval.follow_ups import is_impersonal
from rag.services import Services
from rag.settings import Settings
from rag.tools.focus import focused, media
from rag.tools.focus.profiles import profile_of
from rag.types import LOCAL_USER, About, Turn
from tests.support.asking import ask
from tests.support.waiting import settled

CUE = "1\n00:00:01,000 --> 00:00:05,000\n{}\n"
TEXTS = {
    "lecture2.srt": CUE.format("A drone is a male bee that has no sting."),
    "hive-video.srt": CUE.format("The smoker is kept in the green shed. Essays are due on Friday at ten."),
    "notes.md": "Propolis is a resin that bees collect from trees.",
    "handout.txt": "The coach leaves from the east gate at nine.",
    "Our study group.txt": "Our study group meets on Monday in the canteen.",
    "broken.pdf": "%PDF-1.4 and no more",
    "lease agreement.txt": "The tenant shall pay the rent monthly.",
}


def deck():
    slides, file = Presentation(), io.BytesIO()
    for title, form, series, values in [
        ("Hives by county", XL_CHART_TYPE.COLUMN_CLUSTERED, "Hives", {"Kent": 40, "Devon": 75, "Fife": 12}),
        ("Causes of loss", XL_CHART_TYPE.PIE, "Losses", {"Mites": 60, "Frost": 30, "Wasps": 10}),
    ]:
        slide, data = slides.slides.add_slide(slides.slide_layouts[5]), CategoryChartData()
        slide.shapes.title.text, data.categories = title, list(values)
        data.add_series(series, list(values.values()))
        slide.shapes.add_chart(form, Inches(1), Inches(2), Inches(8), Inches(5), data)
    slides.save(file)
    return file.getvalue()


@pytest.fixture(scope="module")
def course(tmp_path_factory, encoders):
    settings = Settings(data_dir=tmp_path_factory.mktemp("course"), llm_provider="quotes")
    with Services(settings, encoders) as opened:
        files = {name: text.encode() for name, text in TEXTS.items()} | {"week2.pptx": deck()}
        for added in [opened.library.add(LOCAL_USER, x, io.BytesIO(data)) for x, data in files.items()]:
            settled(opened, added.id)
        yield opened


def turns(*questions):
    return [Turn(role=role, content=text) for text in questions for role in ("user", "assistant")]


@pytest.mark.parametrize(
    ("questions", "names"),
    [
        (["Summarise lecture2.srt", "Quiz me on the slides"], ["week2.pptx"]),
        (["Summarise notes.md", "Quiz me on the slides"], ["week2.pptx"]),
        (["The picture on slide 2"], ["week2.pptx"]),
        (["Summarise the lecture", "Summarise the video"], ["hive-video.srt"]),
        (["Summarise the slides", "Summarise the lecture"], ["lecture2.srt"]),
        (["Summarise the lecture", "Make flashcards from my notes"], ["notes.md"]),
        (["Summarise the lecture", "Summarise the handout"], []),
        (["When does the study group meet?"], []),
    ],
)
def test_a_noun_means_files_of_its_own_form(course, questions, names):
    context = focused(course.tools.context(LOCAL_USER, None), questions[-1], turns(*questions[:-1]))
    assert [each.name for each in context.focus] == names


def test_a_video_is_told_from_other_recordings():
    profiles = {x: profile_of(x, About(kind="recording")) for x in ("a.mp3", "b.mp4", "c.vtt")}
    profiles["video.txt"] = profile_of("video.txt", About())
    meant = [
        media.called(word, profiles) for word in ("video", "audio", "subtitles", "recordings", "meeting")
    ]
    assert meant == [{"b.mp4"}, {"a.mp3"}, {"c.vtt"}, {"a.mp3", "b.mp4", "c.vtt"}, set()]


async def test_the_focus_names_what_was_read_and_a_doubt_its_options(course):
    wide = focused(course.tools.context(LOCAL_USER, None), "Summarise the contracts")
    assert "broken.pdf" in {each.name for each in wide.scope} - {each.name for each in wide.focus}
    assert [x.name for x in (await ask(course, "Summarise the lease")).focus] == ["lease agreement.txt"]
    slides = (await ask(course, "Summarise the lecture slides")).answer
    assert "Hives by county" in slides and "drone" not in slides
    which = (await ask(course, "Summarise the recording")).answer
    assert "- lecture2.srt" in which and "notes" not in which


async def test_where_to_look_is_not_looked_for_and_they_may_be_nobody(course):
    assert "Friday" in (await ask(course, "In the video, when are essays due?")).value
    first = await ask(course, "When does the coach leave?")
    later = await ask(course, "Where do they keep the smoker?", conversation_id=first.conversation_id)
    assert "green shed" in later.answer
    first = await ask(course, "Do drones have stings?")
    wide = await ask(
        course, "Where do they keep the smoker?", conversation_id=first.conversation_id, widen=True
    )
    assert "green shed" in wide.answer
    for earlier in ("Who were the settlers?", "What does Acme make?"):
        assert not is_impersonal("Where do they keep the stock?", turns(earlier))


async def test_a_chart_names_its_category_and_is_found_by_its_form(course):
    assert (await ask(course, "Which county has the fewest hives?")).value == "Fife (12)"
    assert "Mites" in (await ask(course, "Which cause has the most losses?")).answer
    assert [each.page for each in (await ask(course, "Show the pie chart")).pictures] == [2]
