"""Writes the sample annual report. Run it after changing the text; it needs reportlab."""

from pathlib import Path

from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

PAGES = {
    "Cloudberry Ferries annual report": [
        "Cloudberry Ferries is fictional. This report is a sample for trying Footnote.",
        "We run five ferries between the mainland and the three Puffling Islands. This year they carried "
        "1.2 million passengers, 9% more than last year, and 94% of sailings left on time.",
        "The busiest route was the morning crossing to Great Puffling. Fog cancelled 41 sailings, most of "
        "them in November.",
    ],
    "Money": [
        "Revenue rose to $18.4 million from $16.9 million. Tickets brought in $14.1 million, freight "
        "$3.2 million and the cafés on board $1.1 million.",
        "Fuel costs fell by 22% because two ferries were converted to battery power in the spring. "
        "The conversion cost $4.6 million and should pay for itself in seven years.",
        "Profit after tax was $1.7 million. The board put half of it aside for the new pier.",
    ],
    "The year ahead": [
        "A new pier on Little Puffling opens in June and will shorten that crossing by twelve minutes. "
        "Fares for islanders stay the same for another year.",
        "The main risk is a shortage of marine electricians. We will take on eight apprentices to meet it.",
    ],
}

if __name__ == "__main__":
    styles = getSampleStyleSheet()
    story = []
    for heading, paragraphs in PAGES.items():
        story += [Paragraph(heading, styles["Heading1"])]
        story += [Paragraph(text, styles["BodyText"]) for text in paragraphs] + [PageBreak()]
    target = Path(__file__).parent.parent / "Cloudberry Ferries annual report.pdf"
    SimpleDocTemplate(str(target), title=target.stem, invariant=True).build(story)
