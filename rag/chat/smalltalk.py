"""Greetings and thanks, which need no search and no model."""

import re

_ADDRESS = r"(?:[ ,]+(?:there|footnote|a lot|so much|very much|again))*[\s!.,?:)]*"
_REPLIES = {
    r"hi|hello|hey|good (?:morning|afternoon|evening)|(?:hi|hello|hey)?[ ,!]*how are you": (
        "Hello. Ask me anything about your documents."
    ),
    r"(?:(?:ok(?:ay)?|great|perfect)[ ,.!]*)?(?:thanks|thank you|cheers)": "You're welcome.",
    r"bye|goodbye": "Goodbye.",
    r"hallo|guten (?:tag|morgen|abend)": "Hallo. Fragen Sie mich etwas zu Ihren Dokumenten.",
    r"danke(?: schön)?|vielen dank": "Gern geschehen.",
    r"¡?hola|buenos días|buenas tardes": "Hola. Pregúnteme lo que quiera sobre sus documentos.",
    r"(?:muchas )?gracias": "De nada.",
    r"bonjour|salut": "Bonjour. Posez-moi une question sur vos documents.",
    r"merci(?: beaucoup)?": "Avec plaisir.",
}


def reply_to(message: str) -> str | None:
    matching = (
        said for heard, said in _REPLIES.items() if re.fullmatch(f"(?:{heard}){_ADDRESS}", message, re.I)
    )
    return next(matching, None)
