import pytest

from rag.grounding.mentions import Name, mentions, stated_scale


def only(text, **options):
    (found,) = [each for each in mentions(text, **options) if not isinstance(each, Name)]
    return found


@pytest.mark.parametrize(
    ("foreign", "english", "other"),
    [
        ("230.000 dólares", "$230,000", "$230"),
        ("230 000 долларов", "$230,000", "€230,000"),
        ("1,5 Mio.", "1.5 million", "15 million"),
        ("1.577 Mio. $", "$1,577 million", "$1,577 billion"),
        ("1.234,56 €", "EUR 1,234.56", "EUR 1.23"),
        ("2,5 mil millones de euros", "€2.5 billion", "€2.5 million"),
        ("Es kostete eine Milliarde Dollar.", "$1 billion", "$1 trillion"),
        ("Die Schulden liegen bei 2 Billionen Euro.", "€2 trillion", "€2 billion"),
        ("3 billones de dólares", "$3 trillion", "$3 billion"),
        ("3,2 млрд евро", "€3.2 billion", "€3.2 million"),
        ("23万美元", "$230,000", "$23"),
        ("15.77亿美元", "$1,577 million", "$15.77 billion"),
        ("1亿2000万", "120 million", "100 million"),
        ("二十五万", "250,000", "25"),
        ("百分之二十", "20%", "2%"),
        ("209英亩", "209 acres", "209 hectares"),
        ("Das war in den 70er Jahren und ist vorbei.", "1970s", "1980s"),
        ("منذ 22،000 سنة", "22,000 years", "22 years"),
        ("5千米", "5 km", "5 m"),
        ("٢٣٠٬٠٠٠ دولار", "$230,000", "$320,000"),
        ("١٢٫٥٪", "12.5%", "125%"),
        ("ثلاثة أشهر", "three months", "three weeks"),
        ("drei Monate", "3 months", "3 years"),
        ("Sie ist in vierzehn Tagen fällig.", "two weeks", "14 months"),
        ("Es sind vierundzwanzig Stunden.", "24 hours", "20 hours"),
        ("Son treinta y dos días.", "32 days", "30 days"),
        ("в течение трёх месяцев", "3 months", "3 days"),
        ("三个月", "three months", "three years"),
        ("Die Marge stieg um 2,1 Prozentpunkte.", "2.1 points", "2.1%"),
        ("Das sind rund 2.400 Leute.", "2,430", "2,530"),
        ("Le loyer est de 1 250,50 euros par mois.", "€1,250.50", "€250.50"),
        ("Czynsz nie jest płatny przez 3 miesiące od dnia umowy.", "3 months", "3 days"),
        ("8. April", "April 8", "April 9"),
        ("Der Termin ist der 3. März 2025.", "2025-03-03", "3 May 2025"),
        ("Der Termin ist am 03.05.2025.", "3 May 2025", "March 5, 2025"),
        ("14 de marzo de 2025", "March 14, 2025", "March 14, 2024"),
        ("2025年3月14日", "14 March 2025", "3 March 2025"),
        ("二〇二五年三月十四日", "14 March 2025", "4 March 2025"),
        ("14 марта 2025 года", "March 14, 2025", "May 14, 2025"),
        ("в апреле 2025 года", "April 2025", "May 2025"),
        ("в мае 2025 года", "May 2025", "March 2025"),
        ("١٤ مارس ٢٠٢٥", "14 March 2025", "15 March 2025"),
        ("в 2025 году", "5 March 2025", "2024"),
        ("Es ist vom siglo XIX y de la ciudad.", "19th", "20th"),
        ("20世纪80年代", "1980", "1990"),
        ("Der Kurs ist um 14.30 Uhr.", "2:30 pm", "2:30 am"),
        ("下午3点", "3 pm", "3 am"),
    ],
)
def test_a_figure_is_read_in_its_language(foreign, english, other):
    assert only(foreign).fits(only(english))
    assert not only(foreign).fits(only(other))


def test_both_readings_are_kept_unless_the_language_settles_it():
    open_, settled = (
        only("La torre de la ciudad mide 1.577 metros."),
        only("Der Turm der Stadt ist 1.577 Meter hoch."),
    )
    assert open_.fits(only("1,577 m")) and open_.fits(only("1.577 m")) and only("1.577 m").fits(open_)
    assert settled.fits(only("1,577 m")) and not settled.fits(only("1.577 m"))


@pytest.mark.parametrize(
    "text",
    ["Total non-current assets 12,407", "Las Vegas Strip revenue 12,407", "Zhou et al. list 12,407 cases"],
)
def test_borrowed_words_leave_a_figure_english(text):
    assert (only(text).written, only(text).other_reading) == (12407, None)


def test_a_cell_is_read_in_the_language_of_its_table():
    assert only("12,5", foreign=True).written == 12.5
    assert only("1.577").written == 1.577


@pytest.mark.parametrize(
    "heading", ["Umsatz in Mio. € für das Jahr", "(en millones de euros)", "单位：百万元"]
)
def test_a_table_states_its_scale(heading):
    assert stated_scale(heading) == 1e6


@pytest.mark.parametrize(
    "text", ["Das ist ein Vertrag mit einer Frist.", "Er ist unten im zweiten Stock.", "这个问题十分重要。"]
)
def test_an_article_or_an_adverb_is_no_figure(text):
    assert all(isinstance(each, Name) for each in mentions(text))


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("FY2021", 2021, None),
        ("FY21", 2021, None),
        ("Fiscal 2016", 2016, None),
        ("$ 3,877", 3877, "dollar"),
        ("(1,577)", 1577, None),
        ("$(1,577) million", 1577e6, "dollar"),
        ("1.5x", 1.5, None),
        ("2.1 points", 2.1, "points"),
        ("EUR 2,890", 2890, "euro"),
        ("RMB 20 million", 20e6, "yen"),
        ("one (1) month", 1, "months"),
        ("1,577 million", 1577e6, None),
        ("1.577 Billion", 1.577e9, None),
        ("1.125 miles", 1.125, "length"),
    ],
)
def test_english_forms_are_one_figure_and_no_name(text, value, unit):
    (found,) = mentions(text)
    assert found.written * found.scale == pytest.approx(value)
    assert (found.unit and found.unit.dimension) == unit
    assert found.is_year == text.startswith("F")
