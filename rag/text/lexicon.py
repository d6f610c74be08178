"""Other languages' words for months, scales, units and numbers. CLDR gives most, through Babel."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple, TypeVar

from rag.text.language import IDEOGRAPH
from rag.text.units import SCALES, UNITS, Unit

Meaning = TypeVar("Meaning")

# A few words do not tell their language, so these are read in any text that is not English.
_ALWAYS = ("de", "es", "fr", "it", "pt", "nl", "ru", "ar", "zh", "zh_Hant", "ja", "ko")
_CLDR_UNITS = {
    "concentr": "percent",
    "duration": "second minute hour day week month year decade",
    "length": "millimeter centimeter meter kilometer inch foot yard mile",
    "mass": "milligram gram kilogram tonne ounce",
    "volume": "milliliter liter gallon teaspoon tablespoon",
    "area": "hectare acre",
    "digital": "megabyte gigabyte terabyte",
    "power": "watt kilowatt megawatt",
    "temperature": "celsius fahrenheit",
}
_PLURAL_FORMS = (1, 3, 5, 11)  # between them, these counts take every ending that a language has
_LONGEST = 26  # characters of an entry
_ENDING = re.compile(r"[^\W\d_]{0,4}")
_DIGITS = re.compile(r"[\d\u200e\u200f]")

# What CLDR lacks: everyday and regional forms, and numbers in words.
_MORE_MONTHS = {
    1: "jänner,كانون الثاني",
    2: "شباط",
    3: "آذار,mrz",
    4: "نيسان,إبريل",
    5: "أيار,мае",
    6: "حزيران",
    7: "تموز",
    8: "آب",
    9: "أيلول,setiembre",
    10: "تشرين الأول",
    11: "تشرين الثاني",
    12: "كانون الأول",
}
_MORE_SCALES = {
    1e2: "hundert,cents,honderd",
    1e3: "tsd,千",
    1e6: "mill,百万,百萬,백만",
    1e7: "千万,千萬,천만",
    1e9: "millardo,بليون,十亿,十億",
    1e10: "百亿,百億",
    1e11: "千亿,千億",
    1e12: "تريليون",
}
_MORE_UNITS = {
    "dollar": "dólar,dollari,доллар,долл,دولار,美元,美金,ドル,달러",
    "euro": "евро,يورو,欧元,歐元,ユーロ,유로",
    "pound": "pfund,libra,livre,sterline,фунт,جنيه,رطل,英镑,英鎊,磅,ポンド",
    "yen": "yuanes,иен,юаней,юаня,юань,يوان,元,人民币,日元,円",
    "franc": "franken,franco,франк,فرنك,法郎",
    "percent": "por cien,pour-cent,في المائة,في المئة,بالمئة",
    "percentage point": "prozentpunkt,puntos porcentuales,punto porcentual,points de pourcentage,"
    "процентных пункта,процентных пунктов,п.п,个百分点,نقطة مئوية,نقاط مئوية",
    "business day": "werktag,arbeitstag,días hábiles,días laborables,jours ouvrés,jours ouvrables,"
    "giorni lavorativi,dias úteis,рабочих дней,рабочих дня,个工作日,営業日,أيام عمل,يوم عمل",
    "year": "ans,année,عام,أعوام,سنين,岁",
    "month": "شهور,ヶ月,カ月",
    "week": "个星期",
    "hour": "std,个小时",
    "km": "км,كم,千米",
    "kg": "кг,公斤",
    "m": "м",
}
_COUNTING = (
    "null eins,ein,eine,einen,einem,einer,eines zwei drei vier fünf sechs sieben acht neun zehn elf zwölf "
    "dreizehn vierzehn fünfzehn sechzehn siebzehn achtzehn neunzehn "
    "zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig hundert",
    "cero un,uno,una dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince "
    "dieciséis diecisiete dieciocho diecinueve "
    "veinte,veinti treinta cuarenta cincuenta sesenta setenta ochenta noventa cien,ciento",
    "zéro une deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize "
    "dix-sept dix-huit dix-neuf vingt trente quarante cinquante soixante septante quatre-vingt,quatre-vingts "
    "nonante cent",
    "zero uno due tre quattro cinque sei sette otto nove dieci undici dodici tredici quattordici quindici "
    "sedici diciassette diciotto diciannove venti trenta quaranta cinquanta sessanta settanta ottanta "
    "novanta cento",
    "zero um,uma dois,duas três quatro cinco seis sete oito nove dez onze doze treze catorze quinze "
    "dezesseis dezessete dezoito dezenove vinte trinta quarenta cinquenta sessenta setenta oitenta "
    "noventa cem",
    "nul een,één twee drie vier vijf zes zeven acht negen tien elf twaalf dertien veertien vijftien zestien "
    "zeventien achttien negentien twintig dertig veertig vijftig zestig zeventig tachtig negentig honderd",
    "ноль один,одна,одно,одного,одной два,две,двух,двумя,двое три,трех,трёх,тремя,трое "
    "четыре,четырех,четырёх,четырьмя пять,пяти шесть,шести семь,семи восемь,восьми девять,девяти "
    "десять,десяти одиннадцать,одиннадцати двенадцать,двенадцати тринадцать,тринадцати "
    "четырнадцать,четырнадцати пятнадцать,пятнадцати шестнадцать,шестнадцати семнадцать,семнадцати "
    "восемнадцать,восемнадцати девятнадцать,девятнадцати двадцать,двадцати тридцать,тридцати сорок,сорока "
    "пятьдесят,пятидесяти шестьдесят,шестидесяти семьдесят,семидесяти восемьдесят девяносто сто,ста",
    "صفر واحد,واحدة اثنان,اثنين,اثنتين,اثنا,اثني ثلاث,ثلاثة أربع,أربعة خمس,خمسة ست,ستة سبع,سبعة "
    "ثماني,ثمانية تسع,تسعة عشر,عشرة - - - - - - - - - عشرون,عشرين ثلاثون,ثلاثين أربعون,أربعين خمسون,خمسين "
    "ستون,ستين سبعون,سبعين ثمانون,ثمانين تسعون,تسعين مائة,مئة",
)
NUMBER_WORDS = {
    word: value
    for language in _COUNTING
    for value, forms in zip([*range(20), *range(20, 101, 10)], language.split(), strict=True)
    for word in forms.split(",")
    if word != "-"
} | {"dós": 2, "trés": 3, "séis": 6}  # as in "veintidós"
HEDGES = {
    "least": "mindestens,mehr als,über,al menos,más de,au moins,plus de,almeno,più di,oltre,pelo menos,"
    "mais de,meer dan,minstens,не менее,более,более чем,свыше,больше,أكثر من,يزيد عن,至少,超过,超過,多于",
    "most": "höchstens,weniger als,bis zu,maximal,nicht mehr als,menos de,hasta,no más de,moins de,jusqu'à,"
    "meno di,fino a,até,minder dan,не более,менее,менее чем,меньше,أقل من,最多,不到,不超过,少于",
    "about": "etwa,rund,ca.,circa,ungefähr,knapp,fast,unos,unas,cerca de,alrededor de,aproximadamente,casi,"
    "environ,près de,quasi,quase,ongeveer,около,примерно,почти,приблизительно,حوالي,نحو,يقرب من,约,約,近",
}


class Lexicon(NamedTuple):
    months: dict[str, int]
    scales: dict[str, float]
    units: dict[str, Unit]
    decimal: str = ""  # the language's sign, where that settles what "1.577" and "1,577" mean
    group: str = ""


@cache
def lexicon(language: str = "") -> Lexicon:
    """The words of the commonest languages, and those of this one."""
    from babel import localedata

    if language:
        common = lexicon()
        if language == "en" or not localedata.exists(language):
            return common
        own = from_cldr(language)
        return own._replace(
            months=common.months | own.months,
            scales=own.scales | common.scales,
            units=common.units | own.units,
        )
    merged = Lexicon({}, dict(SCALES), dict(UNITS))
    for each in map(from_cldr, (*_ALWAYS, "en")):
        merged.months.update(each.months)
        merged.scales.update(each.scales)
        # French "an" is a German preposition.
        merged.units.update({word: unit for word, unit in each.units.items() if word != "an"})
    merged.months.update(_listed(_MORE_MONTHS))
    merged.scales.update(_listed(_MORE_SCALES))
    merged.units.update({word: UNITS[name] for word, name in _listed(_MORE_UNITS)})
    return merged


def word_at(text: str, place: int, words: Mapping[str, Meaning]) -> tuple[Meaning, int] | None:
    """The longest entry that stands there, and where it ends. A long one may have an ending: "Monaten"."""
    for end in range(min(place + _LONGEST, len(text)), place, -1):
        if (word := text[place:end].lower()) not in words:
            continue
        if not word[-1].isalpha() or IDEOGRAPH.match(word[-1]):
            return words[word], end
        ending = "" if IDEOGRAPH.match(text, end) else _ENDING.match(text, end)[0]  # type: ignore[index]
        if len(ending) <= (2 if len(word) > 3 else 0):
            return words[word], end + len(ending)
    return None


def _listed(table: Mapping[Meaning, str]) -> Iterator[tuple[str, Meaning]]:
    return ((word, meaning) for meaning, words in table.items() for word in words.split(","))


def from_cldr(language: str) -> Lexicon:
    from babel import Locale, numbers, units

    locale = Locale.parse(language)
    months = {
        _entry(name): month
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for month, name in locale.months[context][width].items()
        if not (_DIGITS.search(name) or IDEOGRAPH.search(name))
    }
    months |= {name[:-1]: month for name, month in months.items() if name.endswith("ь")}  # for "в апреле"
    scales: dict[str, float] = {}
    for power in (3, 4, 6, 8, 9, 12):
        for count in (1, 3, 5):
            for length in ("long", "short"):
                form = numbers.format_compact_decimal(count * 10**power, format_type=length, locale=locale)
                word = _entry(form)
                if "".join(_DIGITS.findall(form)) == str(count) and (len(word) > 1 or IDEOGRAPH.match(word)):
                    scales[word] = 10.0**power
    measures = {}
    for kind, names in _CLDR_UNITS.items():
        for name in names.split():
            for count in _PLURAL_FORMS:
                word = _entry(units.format_unit(count, f"{kind}-{name}", locale=locale))
                measures[word] = UNITS[name]
                if len(word) == 4 and word.endswith("e"):  # "Tagen", as "Tag" is too short for an ending
                    measures[f"{word}n"] = UNITS[name]
    measures.pop("", None)
    if language in ("es", "ar"):  # It depends on the country.
        return Lexicon(months, scales, measures)
    return Lexicon(
        months, scales, measures, numbers.get_decimal_symbol(locale), numbers.get_group_symbol(locale)
    )


def _entry(form: str) -> str:
    return " ".join(_DIGITS.sub("", form).lower().split()).rstrip(".")
