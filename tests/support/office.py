"""A small mixed library: annual reports, contracts and a thread of mails."""

CHORES = ["inspect the gutters", "sweep the yard", "oil the hinges", "test the alarm", "paint the fence"]


def filler(paragraphs, subject="The caretaker"):
    """About 150 tokens each, under a heading of its own."""
    return "".join(
        f"## Routine {n}\n\n"
        + " ".join(
            f"{subject} shall {chore} in week {n + k} and note it in book {n * 7 + k}."
            for k, chore in enumerate(CHORES * 2)
        )
        + "\n\n"
        for n in range(paragraphs)
    )


def table(year, rows):
    lines = [f"| {label} | {figure:,} | {figure * 9 // 10:,} |" for label, figure in rows.items()]
    return "\n".join([f"| In millions | {year} | {year - 1} |", "| --- | --- | --- |", *lines])


def report(company, ticker, year, base, padding=0):
    income = {"Net sales": base * 10, "Cost of sales": base * 6, "Research and development": base}
    income |= {"Operating income": base + 7, "Provision for income taxes": 274, "Net income": base - 267}
    balance = {"Cash and cash equivalents": 411, "Inventories": 522, "Total current assets": base + 633}
    balance |= {"Total assets": base * 8, "Total current liabilities": base - 155, "Total equity": base * 3}
    cash = {"Depreciation": 86, "Net cash provided by operating activities": base + 198}
    cash |= {
        "Purchases of property and equipment": 317,
        "Dividends paid": 45,
        "Repurchases of common stock": 29,
    }
    return (
        f"UNITED STATES SECURITIES AND EXCHANGE COMMISSION\n\n# FORM 10-K\n\n"
        f"For the fiscal year ended December 31, {year}\n\n{company}\n\n"
        f"(Exact name of registrant as specified in its charter)\n\n"
        f"Our common stock is traded under the symbol “{ticker}”. We have {base * 4:,} employees.\n\n"
        f"{filler(padding)}## Consolidated Statements of Operations\n\n{table(year, income)}\n\n"
        f"## Consolidated Balance Sheets\n\n{table(year, balance)}\n\n"
        f"## Consolidated Statements of Cash Flows\n\n{table(year, cash)}\n"
    )


def contract(supplier, goods, law, padding=0):
    return (
        f"# SUPPLY AGREEMENT\n\nThis Agreement is made on 4 January 2025 between {supplier} (the “Supplier”) "
        f"and Fennel Homes Ltd (the “Customer”).\n\n## 1. Goods\n\nThe Supplier delivers {goods} each month, "
        f"for a fee of 900 euros.\n\n{filler(padding)}"
        "## 2. Term\n\nThis Agreement renews automatically each year, unless a party gives notice.\n\n"
        f"## 3. Law\n\nThis Agreement is governed by the laws of {law}.\n"
    )


def mail(sender, day, subject, text):
    return (
        f"From: {sender} <x@example.com>\nTo: Tom Ashby <t@example.com>\n"
        f"Date: {day} May 2025 10:00:00 +0000\nSubject: {subject}\n\n{text}\n"
    )


FILES = {
    "halcyon-2024.md": report("Halcyon Robotics, Inc.", "HLCY", 2024, 2100),
    "halcyon-2021.md": report("Halcyon Robotics, Inc.", "HLCY", 2021, 1500),
    "osprey-2024.md": report("Osprey Foods Corporation", "OSPF", 2024, 1200),
    "a-17.md": contract("Marlow Yards Ltd", "timber", "Norway"),
    "b_2.md": contract("Brightwater Glass GmbH", "windows", "Austria"),
    "m1.eml": mail(
        "Priya Nair", 2, "Summer picnic", "The summer picnic for the staff will be held in Elm Park."
    ),
    "m2.eml": mail(
        "Joel Marsh", 9, "Re: Summer picnic", "That lawn is closed, so we go to the lake instead."
    ),
    "m3.eml": mail("Joel Marsh", 12, "Re: Summer picnic", "The bus is booked."),
}
