"""Any other document: what its format, its shape and its title page tell."""

import re

from rag.library.about import publishers
from rag.library.about.dates import date_after, dates_in
from rag.library.about.kinds import titled
from rag.library.about.names import distinct, name_at
from rag.library.about.opening import Opening
from rag.library.about.reports import period_in, ticker_of
from rag.text.language import word_set
from rag.types import About

SLIDES = word_set(".ppt .pps .pptx .pptm .ppsx .odp")
SHEETS = word_set(".xls .xlsx .xlsm .xlsb .ods .csv .tsv")
_SALUTATION = re.compile(r"(?:Dear|Sehr geehrter?|Liebe[r]?|Cher|Chère|Estimad[oa]) [^\n]{2,60}[,:!]")
_DATED = re.compile(
    r"(?:^|\n|\| )(?:invoice |issue |meeting |effective )?(?:dated?|datum|published|revised|updated)\b", re.I
)
_VERSUS = re.compile(r"\b(?:v|vs|versus)\b\.?", re.IGNORECASE)


def general(opening: Opening) -> About:
    if opening.suffix in SHEETS:
        return About(kind="spreadsheet")  # its first heading is only a sheet's name
    if opening.suffix in SLIDES:
        return About(title=opening.title, kind="slides", date=_date(opening))
    if sides := _litigants(opening):
        return About(title=" v. ".join(sides), kind="court filing", names=sides, date=_date(opening))
    kind, line = titled(opening)
    publisher = publishers.copyright_holder(opening) if opening.pages else ""
    if not (kind and line):
        kind = _by_shape(opening)
        return About(title=opening.title, kind=kind, names=distinct([publisher]), date=_date(opening))
    title = opening.title or line
    if line not in title:  # the kind has a line of its own, under or over the subject
        title = f"{title} {line}" if len(line.split()) <= 4 else line
    about = About(title=title, kind=kind, date=_date(opening))
    names = [*publishers.on_cover(opening), publisher]
    if kind == "manual":
        product = publishers.in_title(title, opening)
        if not product and (model := _model_under(line, opening)):
            product, about.title = model, f"{model} {title}"
        names = [product, *names, publishers.brand(opening)]
    elif kind == "report" and not any(names):
        names = [publishers.company_in_text(opening)]
    elif kind in ("annual report", "quarterly report"):
        company = next(filter(None, [publishers.in_title(title, opening), *names]), "")
        roles = {"Company": company, "Ticker": ticker_of(company, opening.whole) or ""}
        about.roles = {role: name for role, name in roles.items() if name}
        about.period = period_in(title) or period_in(" ".join(each[:60] for each in opening.lines[:5]))
    about.names = distinct([*about.roles.values(), *names])
    return about


def _model_under(title: str, opening: Opening) -> str:
    """The heading under a bare "User Manual", if it has a model's number."""
    place = opening.lines.index(title) + 1
    line = opening.lines[place] if place in opening.display_lines else ""
    is_model = (
        re.search(r"\b(?![Vv]\d)[A-Za-z]{1,8}-?\d{2}", line) and opening.blocks[place].kind == "heading"
    )
    return line if is_model else ""


def _by_shape(opening: Opening) -> str | None:
    if any(_SALUTATION.fullmatch(line) for line in opening.lines[:15]) and opening.pages <= 6:
        return "letter"
    size = len(opening.whole)
    prose = sum(len(block.text) for block in opening.blocks if len(block.text) > 250)
    if opening.pages >= 6 and size < 600 * opening.pages and prose < size / 4:
        headed = {block.page for block in opening.blocks if block.kind == "heading"}
        return "slides" if len(headed) > opening.pages * 0.6 else None
    is_prose = size > 1500 and prose > size * 0.8
    return "article" if is_prose and not opening.pages and opening.blocks[0].kind == "heading" else None


def _date(opening: Opening) -> str | None:
    """One that is labelled, or that has a line of the first page nearly to itself."""
    lines = [
        line for line, block in zip(opening.lines[:20], opening.blocks, strict=False) if block.kind != "row"
    ]
    for line in lines:
        if len(line) > 250:
            break
        for found in dates_in(line):
            before = line[: found.start].strip()
            if len(line) - found.end <= 1 and (not before or (len(before) < 25 and before.endswith(","))):
                return found.date
    return date_after(_DATED, opening.text[:1500], 6)


def _litigants(opening: Opening) -> list[str]:
    """A caption names the court, and has the sides above and below a line that says "v."."""
    lines = opening.lines[:25]
    middle = next((at for at, line in enumerate(lines) if _VERSUS.fullmatch(line.strip(" |):"))), None)
    if middle is None or "court" not in " ".join(lines).lower():
        return []
    sides = []
    for near in (lines[:middle][::-1], lines[middle + 1 :]):
        names = (name_at(line.removeprefix("Re: "))[0] for line in near[:3])
        sides.append(next((name for name in names if any(map(str.isupper, name.split()))), ""))
    return sides if all(sides) else []
