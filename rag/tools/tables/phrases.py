"""The English in which people ask for a computation."""

import re

from rag.reading.tables.values import MONTHS
from rag.text.language import word_set

_MEANINGS = {
    "count": "how many,number of,count,count of",
    "much": "how much",
    "sum": "total,totals,sum,add up,altogether,combined,in total,in all,grand total,all together,together,"
    "come to,comes to,came to,amount to,adds up,added up,sum up,tot up,worth",
    "avg": "average,mean,avg,on average",
    "median": "median",
    "max": "highest,largest,biggest,greatest,maximum,max,most,top",
    "min": "lowest,smallest,minimum,min,least,fewest,bottom",
    "more": "more,higher,larger,bigger,greater",
    "less": "less,fewer,lower,smaller",
    "latest": "latest,most recent,newest",
    "earliest": "earliest",
    "common": "most common,most frequent,most often,most frequently,most commonly",
    "distinct": "distinct,different,unique",
    "by": "by,per,each,for every,grouped by,broken down by,breakdown by,split by",
    "which": "which",
    "what": "what,break down,breakdown,break that down,break it down,split that,split it",
    "who": "who",
    "when": "when",
    "list": "list,show,name",
    "not": "not,excluding,leaving out,except,other than,outside,apart from,besides",
    "including": "including,included,counted too,whatever,regardless of,irrespective of",
    "or": "or",
    ">": "more than,greater than,higher than,larger than,bigger than,over,above,exceeding,exceed,exceeds,>",
    "<": "less than,fewer than,lower than,smaller than,under,below,<",
    ">=": "at least,no less than,no fewer than,>=",
    "<=": "at most,no more than,up to,<=",
    "=": "equal,equals,equal to,exactly,=",
    "or >=": "or more,or higher,or greater,or above,or over,or later,and above",
    "or <=": "or less,or fewer,or lower,or below,or under,or earlier,and below",
    "after": "after,later than",
    "before": "before,earlier than,prior to",
    "since": "since",
    "until": "until,through",
    "between": "between",
}
PHRASES = {phrase: meaning for meaning, phrases in _MEANINGS.items() for phrase in phrases.split(",")}

# Not the usual list of stop words: "no", "without", "same" and "next" all change the result.
FILLERS = word_set(
    "a an the of in on at for from to with and is are was were be been has have had having do does did there "
    "it its this that these those their our we i me my us you your he she his her they all please tell give "
    "can could would find calculate compute get got where whose across among during overall only just as "
    "listed shown recorded represented appear appears contain contains made make placed held played came "
    "come comes now about table sheet spreadsheet worksheet workbook file csv xlsx xls ods tsv data dataset "
    "chart column field according work works ones whos"
)
# These say nothing more once an amount is named: "units sold", "goals scored".
WITH_AMOUNTS = word_set(
    "sold sell spent spend earn earned score scored generate generated receive received amount value money"
)
MONEY = word_set("sales expenses purchases payments amount value spent spend money")
AMOUNTS = word_set("amount total cost spend")  # columns of money, though no currency is shown
ROWS = word_set("row record entry line time")
# What a row often is, though the sheet does not say so. Taking it so is stated as an assumption.
RECORDS = word_set(
    "item order transaction sale invoice payment purchase expense booking shipment ticket employee people "
    "person response game match episode song track"
)
# The rows of a sheet of one of these kinds are not those of another: no invoice is an employee.
KINDS_OF_RECORD = (
    word_set("order transaction sale invoice payment purchase expense booking shipment bill receipt"),
    word_set("employee people person staff personnel payroll member contact student volunteer"),
    word_set("game match fixture"),
    word_set("episode song track album playlist"),
    word_set("product stock inventory sku asset"),
)
# Counts of what is there at one time. The same ones are counted again in the next period.
LEVELS = word_set(
    "volunteer staff employee headcount fte member membership subscriber resident population pupil student "
    "enrolment enrollment balance stock inventory"
)
# Amounts that make no sense added up.
RATES = word_set(
    "price rate ratio age score rating percent percentage % average avg mean margin per temperature height "
    "salary speed share density"
)

_FIGURE = re.compile(
    r"\b(?:how (?:many|much)|number of|count|totals?|sum|add up|altogether|combined|average|avg|median|"
    r"(?:what|which) (?:percent\w*|share|fraction)|(?:percentage|proportion|share|ratio) of|"
    r"standard deviation|wie ?viele?|summe|durchschnitt\w*|gesamt\w*|cu[aá]nt[oa]s?|promedio|suma|combien|"
    r"moyenne|somme|сколько|сумма|средн\w+)\b|多少|总计|平均",
    re.IGNORECASE,
)
# These are also common in questions that compute nothing.
_COMPARING = re.compile(
    r"\b(?:(?:high|low|larg|small|bigg|great|few|long|short|old|young|new|lat|cheap|earli)est|most|least|"
    r"best|worst|max(?:imum)?|min(?:imum)?|top|bottom|difference|(?:the|a) mean|variance|correlat\w+|growth|"
    r"(?:more|less|fewer|higher|lower|greater|larger|smaller)\b.{0,300}\b(?:than|or))\b|"
    r"(?:over|under|above|below|[<>]=?) ?[$€£]?\d",
    re.IGNORECASE,
)
_SELECTING = re.compile(
    rf"\b(?:by|per|each|which|list|show|mean|q[1-4]|20\d\d|{'|'.join(MONTHS)})\b", re.IGNORECASE
)
_FOLLOW_UP = re.compile(
    r"\s*(?:(?:and )?(?:(?:what|how) about|(?:the )?same (?:for|in|but))|and|but|now|only|just"
    r"|(?=(?:in|for|by|per|since|excluding|except|without|including|leaving out)(?: \S+){1,4}$))\b",
    re.IGNORECASE,
)
# In its first clause, since a later one may point at that.
_POINTS_AT_ROWS = re.compile(
    r"(?:(?!and\b)[\w'’]++ ){1,6}?"
    r"(?:those|them|(?<=of )these(?! \w+s\b)|(?<=of )that|(?:that|it) (?:down|up|by|in|per))\b",
    re.IGNORECASE,
)


def asks_for_a_figure(question: str) -> bool:
    return bool(_FIGURE.search(question))


def asks_to_compute(question: str) -> bool:
    return asks_for_a_figure(question) or bool(_COMPARING.search(question))


def may_be_a_query(question: str) -> bool:
    return asks_to_compute(question) or bool(_SELECTING.search(question))


def follow_up(question: str) -> str | None:
    """What "And in the South?" changes. None for a question that stands alone."""
    found = _FOLLOW_UP.match(question.strip())
    return question.strip()[found.end() :] if found else question if points_at_rows(question) else None


def points_at_rows(question: str) -> bool:
    """As "How many of those are open?" does."""
    return bool(_POINTS_AT_ROWS.match(question.strip()))
