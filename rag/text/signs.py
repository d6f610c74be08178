"""Whether a negative figure is spoken of by its size, as a cost is, or with its sign, as a result is."""

import re

from rag.text.language import word_set
from rag.text.words import stems, tokens

_COSTS = word_set(
    "cost expense expenditure spending charge tax taxation payable paid payment repayment purchase "
    "repurchase capex dividend depreciation amortisation amortization impairment wage salary rent "
    "overhead outflow creditor liability allowance provision less"
)
_OUTFLOWS = frozenset(stems(list(_COSTS)))
_RESULTS = word_set(
    "profit profits loss losses income earnings surplus deficit gain gains margin result return ebit ebitda "
    "equity assets flow flows activities change changes increase decrease movement effect growth balance"
)
# A result's word that only says what a cost is charged on.
_CHARGED_ON = re.compile(r"\bincome tax|\b(?:on|of|for) (?!income tax).{0,200}|\bimpairment loss", re.I)


def is_result(label: str) -> bool:
    """Such as "Loss before tax" and "Other income (expense)", but not "Tax on profit"."""
    head = _CHARGED_ON.sub("", label)
    return not _RESULTS.isdisjoint(tokens(head)) or head.lower().startswith("net cash")


def is_outflow(label: str) -> bool:
    return not _OUTFLOWS.isdisjoint(stems(tokens(label))) and not is_result(label)
