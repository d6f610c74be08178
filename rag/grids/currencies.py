"""Currencies by their codes, signs and names."""

# "$" and "¥" stay as they are, since several currencies are written so.
CODES = (
    "USD EUR GBP JPY CNY INR CHF CAD AUD NZD HKD SGD TWD KRW SEK NOK DKK ISK PLN CZK HUF RON BGN RUB UAH TRY "
    "ILS AED SAR QAR KWD EGP ZAR NGN KES BRL MXN ARS CLP COP THB MYR IDR PHP VND PKR BDT"
)
SIGNS = {code: code for code in CODES.split()} | {
    sign: code
    for code, signs in {
        "USD": "US$,U.S.$,US $,U.S. $,USD$,USD $,$US",
        "CAD": "C$,CA$,CDN$,Cdn$,CAD$,CAD $",
        "AUD": "A$,AU$,AUD$,AUD $",
        "HKD": "HK$",
        "SGD": "S$",
        "NZD": "NZ$",
        "TWD": "NT$",
        "BRL": "R$",
        "MXN": "MX$",
        "EUR": "€",
        "GBP": "£",
        "INR": "₹",
        "CNY": "RMB",
        "KRW": "₩",
        "RUB": "₽",
        "TRY": "₺",
        "ILS": "₪",
        "PLN": "zł",
        "Rs": "Rs,Rs.",
        "kr": "kr,kr.",
        "$": "$",
        "¥": "¥,￥",
    }.items()
    for sign in signs.split(",")
}
NAMES = {
    name: code
    for code, names in {
        "USD": "us dollar,u.s. dollar,united states dollar,usd",
        "CAD": "canadian dollar",
        "AUD": "australian dollar",
        "HKD": "hong kong dollar",
        "SGD": "singapore dollar",
        "GBP": "pounds sterling,pound sterling,british pound",
        "CHF": "swiss franc",
        "SEK": "swedish krona,swedish kronor",
        "NOK": "norwegian krone,norwegian kroner",
        "DKK": "danish krone,danish kroner",
        "MXN": "mexican peso",
        "INR": "indian rupee",
        "EUR": "euro",
        "Rs": "rupee",
        "$": "dollar",
        "JPY": "yen,japanese yen,円,日元",
        "CNY": "yuan,renminbi,元,人民币",
    }.items()
    for name in names.split(",")
}
OF_DIMENSION = {"dollar": "$", "euro": "EUR", "pound": "GBP", "yen": "¥", "rupee": "Rs", "franc": "CHF"}
OF_DIMENSION |= {"cad": "CAD", "aud": "AUD"}
