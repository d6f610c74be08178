"""A company's filings and earnings releases: its name and ticker, and the period that they report on."""

import re
from datetime import date, timedelta

from rag.library.about.dates import date_after, dates_in, first_date
from rag.library.about.names import distinct, is_company, name_at, whole_name
from rag.library.about.opening import Opening
from rag.types import About

COVER_WITHIN = 60_000  # characters: a letter to shareholders may come first
COVER = 5_000
_FORM_KINDS = dict.fromkeys(("10-K", "10-KSB", "20-F", "40-F"), "annual report")
_FORM_KINDS |= dict.fromkeys(("10-Q", "10-QSB"), "quarterly report")
_COMMISSION = re.compile(r"(?:COMMISSION|Commission),?[\s|]{1,6}(?:WASHINGTON|Washington)")
_FORM = re.compile(
    r"\b(?:FORM|Form|SCHEDULE)\s{1,3}((?:\d{1,2}|[SFN]) ?[-‑–] ?[A-Z\d]{1,3}(?:/A)?|1[34][A-Z])\b"
)
_REGISTRANT = re.compile(r"\(?(?:exact )?name of (?:the )?(?:registrant|issuer|company)", re.IGNORECASE)
_FILE_NUMBER = re.compile(r".{0,200}file (?:number|no\.?):? ?[\d‑–-]{3,12}", re.IGNORECASE)
_ENDED = re.compile(r"(?:year|period|quarter)\s{1,3}ended", re.IGNORECASE)
_REPORTED = re.compile(r"date of report|event reported", re.IGNORECASE)

_SYMBOL = r"([A-Z]{1,5}(?:\.[A-Z])?)(?![\w/&-])"
_EXCHANGE = r"(?i:NYSE|Nasdaq|AMEX|OTC|TSX|LSE|ASX|Euronext|XETRA|SIX|HKEX|JSE|NSE)[A-Za-z ]{0,24}"
_LISTED = re.compile(rf"[(\[]?\b{_EXCHANGE}: ?{_SYMBOL}")
_STATED = re.compile(rf"ymbols?(?: is| of|:|,)? [\"“‘']?{_SYMBOL}")
_SHARES = re.compile(r"(?:common|ordinary|capital) (?:stock|share)|depositary", re.IGNORECASE)
_ALONE = re.compile(rf"(?<![\w$.]){_SYMBOL}")
_NO_TICKERS = frozenset(
    {"NYSE", "LLC", "THE", "INC", "NEW", "YORK", "STOCK", "PAR", "VALUE", "CLASS", "NONE"}
)

_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_QUARTER = re.compile(rf"\b(?:({'|'.join(_ORDINALS)})[ -]quarter|Q([1-4])\b|([1-4])Q)", re.IGNORECASE)
_YEAR = re.compile(r"(?<![\d$,.])((?:19|20)\d\d)(?![\d%])|\bFY ?'?(\d\d)\b")
_RESULTS = re.compile(r"\b(?:results|earnings)\b", re.IGNORECASE)
_ANNOUNCES = re.compile(
    r" (?:today )?(?:reports|reported|announces|announced|delivers|posts)\b", re.IGNORECASE
)
_FISCAL = re.compile(r"\b(?:fiscal|full[ -]year|half|FY|annual)", re.IGNORECASE)
_SPANS = {
    3: ("nine months ended", "39 weeks ended", "thirty-nine weeks ended", "36 weeks ended", "40 weeks ended"),
    2: ("six months ended", "26 weeks ended", "twenty-six weeks ended", "24 weeks ended", "28 weeks ended"),
}


def filing(opening: Opening) -> About | None:
    """By the cover page that the SEC prescribes."""
    cover = _cover(opening.whole)
    if not (match := _FORM.search(cover, 0, 1500)):
        return None
    form = re.sub(" ?[-‑–] ?", "-", match[1])
    kind = _FORM_KINDS.get(form.removesuffix("/A"), "filing")
    company = _registrant(cover[match.end() :])
    day = date_after(_REPORTED, cover, 50) if kind == "filing" else date_after(_ENDED, cover)
    period = None
    if day and len(day) == len("2027-03-31") and kind != "filing":
        period = _period(date.fromisoformat(day), kind == "quarterly report", opening.whole)
    ticker = _cover_ticker(cover) or ticker_of(company, opening.whole)
    title = " ".join(filter(None, [company, "Form" if "-" in form else "Schedule", form]))
    return _of_company(company, ticker, title=title, kind=kind, date=day, period=period)


def earnings_release(opening: Opening) -> About | None:
    """Its headline or first sentence announces the results of a quarter or a year."""
    for place, line in enumerate(opening.lines[:15]):
        verb = _ANNOUNCES.search(line, 0, 300)
        said = line[verb.end() : verb.end() + 160] if verb else ""
        if verb and _RESULTS.search(said) and (_QUARTER.search(said) or _FISCAL.search(said)):
            is_headline = place in opening.display_lines
            break
    else:
        return None
    listed = _LISTED.search(opening.whole, 0, COVER_WITHIN)
    short = whole_name(line[: verb.start()]) if is_headline else ""
    company = _name_before(opening.whole[: listed.start()]) if listed else ""
    if short and short.split()[0].casefold() not in company.casefold():
        company, listed = "", None
    if not (short or company):
        return None
    datelines = (each for each in opening.lines[:25] if _is_dateline(each))
    about = _of_company(
        company or short,
        listed[1] if listed else ticker_of(short, opening.whole),
        title=line if is_headline else None,
        kind="earnings release",
        date=first_date(next(datelines, "")),
        period=period_in(said) or period_in(f"{said} {' '.join(opening.lines[place + 1 : place + 4])}"),
    )
    about.names = distinct([*about.names, short])
    return about


def ticker_of(company: str, text: str) -> str | None:
    return _stated_ticker(text) or _listed_ticker(text, company)


def period_in(text: str) -> str | None:
    quarter, year = _QUARTER.search(text), _YEAR.search(text)
    if not year:
        return None
    number = year[1] or f"20{year[2]}"
    if not quarter:
        return f"FY{number}"
    return f"Q{quarter[2] or quarter[3] or _ORDINALS.get(quarter[1].lower())} {number}"


def _of_company(company: str, ticker: str | None, **fields: str | None) -> About:
    roles = {role: name for role, name in (("Company", company), ("Ticker", ticker)) if name}
    return About.model_validate(fields | {"names": distinct(roles.values()), "roles": roles})


def _cover(text: str) -> str:
    if commission := _COMMISSION.search(text, 0, COVER_WITHIN):
        start = commission.start() - 200
    elif registrant := _REGISTRANT.search(text, 0, COVER_WITHIN):
        start = registrant.start() - 1200
    else:
        return ""
    return text[max(start, 0) : start + COVER]


def _is_dateline(line: str) -> bool:
    """A date alone, or with a place before the dash that opens the story."""
    found = next(dates_in(line[:120]), None)
    if not found or "ended" in line[: found.start].lower():
        return False
    rest = line[found.end :].lstrip(" ),.")
    return rest.startswith(("-", "–", "—", "/", "(", ":")) or (not rest and found.start < 30)


def _registrant(cover: str) -> str:
    label = _REGISTRANT.search(cover)
    cells = [" ".join(cell.split()) for cell in re.split(r"[|\n]", cover[: label.start() if label else 1500])]
    cells = [_FILE_NUMBER.sub("", cell).strip(" _-") for cell in cells]
    if label:
        for cell in [cell for cell in reversed(cells) if cell][:3]:
            if name := whole_name(cell) or _name_before(cell):
                return name
    return next((name for name in map(whole_name, cells) if is_company(name)), "")


def _name_before(text: str) -> str:
    """The longest name that the text ends with."""
    line = re.sub(r"\([^()]{0,60}\) ?$", "", text[-160:].rpartition("\n")[2]).rstrip(" ,")
    for word in re.finditer(r"\w[\w.&'’]*", line):
        name, end = name_at(line, word.start())
        if name and end >= len(line):
            return name
    return ""


def _cover_ticker(cover: str) -> str | None:
    """From the table of securities, in the row of the shares."""
    if "symbol" not in cover.lower():
        return None
    for line in cover.splitlines():
        if shares := _SHARES.search(line[:300]):
            for match in _ALONE.finditer(line, shares.end(), 300):
                is_class = line[: match.start()].lower().endswith(("class ", "series "))
                if match[1] not in _NO_TICKERS and not is_class and not line.isupper():
                    return match[1]
    return None


def _stated_ticker(text: str) -> str | None:
    for match in _STATED.finditer(text):
        before = text[max(match.start() - 250, 0) : match.start()].lower()
        if match[1] not in _NO_TICKERS and any(word in before for word in ("stock", "share", "ticker")):
            return match[1]
    return None


def _listed_ticker(text: str, company: str) -> str | None:
    """Not that of another company, which it may have bought."""
    own = company.casefold().removeprefix("the ").split()[:1]
    for match in _LISTED.finditer(text, 0, COVER_WITHIN):
        # In brackets it follows its company's name. Otherwise it ends a paragraph about the company.
        before = text[max(match.start() - (60 if match[0][0] in "([" else 600), 0) : match.start()]
        if own and own[0].strip(",") in before.rpartition("\n")[2].casefold():
            return match[1]
    return None


def _period(end: date, is_quarter: bool, text: str) -> str:
    """In the company's own fiscal years. A quarter is told by the span of its year-to-date columns."""
    quarter = 4
    if is_quarter:
        text = text.lower()
        counts = {number: sum(map(text.count, spans)) for number, spans in _SPANS.items()}
        quarter = max(counts, key=lambda number: counts[number]) if max(counts.values()) > 2 else 1
    # A year of 52 weeks may end in the first days of the next.
    year_end = end + timedelta(days=91 * (4 - quarter) - 10)
    year = year_end.year
    if year_end.month <= 2:  # some retailers name such a year after its start, and others after its end
        text = text.lower()
        if text.count(f"fiscal {year - 1}") > 2 * text.count(f"fiscal {year}") + 2:
            year -= 1
    return f"Q{quarter} {year}" if is_quarter else f"FY{year}"
