"""Distinguish the sign of a number from a list bullet."""

import re

__all__ = ["starts_with_signed_amount", "starts_with_signed_number"]

_SIGN = r"[-−–—+]\s*"
_CURRENCY = r"(?:[$€£¥฿៛]|US\$|USD|KHR|EUR|GBP|THB|VND|CNY|JPY)"
_UNIT = rf"(?:{_CURRENCY}|%|°|រៀល|ដុល្លារ|(?i:riels?|dollars?)\b)"
_SIGNED_NUMBER = re.compile(rf"{_SIGN}(?:(?:{_CURRENCY}|[A-Z]{{3}})\s*)?\(?[.,]?\d")
_SIGNED_AMOUNT = re.compile(rf"{_SIGN}(?:{_CURRENCY}\s*[.,]?\d|\d*(?:[.,]\d+)+(?![\d.)])|\d[\d., ]*{_UNIT})")


def starts_with_signed_number(text: str) -> bool:
    """Return whether the first character may be a sign, as in `- 3 books`, and so must be kept in every output."""
    return _SIGNED_NUMBER.match(text) is not None


def starts_with_signed_amount(text: str) -> bool:
    """Return whether a sign precedes a number with a currency, unit or separator, as in `- 75.50 USD`."""
    return _SIGNED_AMOUNT.match(text) is not None
