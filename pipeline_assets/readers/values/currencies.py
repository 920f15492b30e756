"""The signs and codes that are written beside money."""

import re
from collections.abc import Iterable

_SIGNS = {
    "USD": "$ US$", "CAD": "$ C$ CA$", "AUD": "$ A$ AU$", "NZD": "$ NZ$", "SGD": "$ S$", "HKD": "$ HK$",
    "MXN": "$ MX$", "BRL": "R$", "ARS": "$", "CLP": "$", "COP": "$", "EUR": "€", "GBP": "£", "CHF": "Fr.",
    "DKK": "kr kr.", "NOK": "kr", "SEK": "kr", "PLN": "zł", "CZK": "Kč", "HUF": "Ft", "RON": "lei",
    "TRY": "₺", "UAH": "₴", "RUB": "₽", "ILS": "₪", "AED": "", "SAR": "", "EGP": "", "JPY": "¥", "CNY": "¥",
    "KRW": "₩", "INR": "₹ Rs Rs.", "PKR": "Rs Rs.", "BDT": "৳", "THB": "฿", "VND": "₫", "PHP": "₱",
    "IDR": "Rp", "MYR": "RM", "MMK": "Ks", "ZAR": "", "NGN": "₦", "GHS": "₵", "KES": "KSh", "TZS": "TSh",
    "UGX": "USh", "MZN": "MTn",
}  # fmt: skip
WRITTEN = {*_SIGNS, *" ".join(_SIGNS.values()).split()}
CURRENCY = "|".join(map(re.escape, sorted(WRITTEN, key=lambda sign: (-len(sign), sign))))
"""A pattern for any one of them."""


def is_currency(text: str) -> bool:
    return text in WRITTEN


def spellings_of(unit: str) -> set[str]:
    """`EUR` may be written `€`, and `€` `EUR`. A sign that several currencies share stands for no code."""
    codes = [code for code, signs in _SIGNS.items() if unit in signs.split()]
    return {unit, *_SIGNS.get(unit, "").split(), *(codes if len(codes) == 1 else ())}


def may_be_one_currency(written: Iterable[str]) -> bool:
    """`$` and `CAD` may be, and `$` and `€` can't."""
    spellings = set(written)
    return any(spellings <= {code, *signs.split()} for code, signs in _SIGNS.items())
