"""Reading a report as its owner does with scripts off."""

import html
import re


def source(site, business=None):
    return site.home.report(business or site.business).read_text(encoding="utf-8")


def text(site, business=None):
    visible = re.sub(r"(?s)<(script|head|svg|template)\b.*?</\1>|<[^>]+>", " ", source(site, business))
    return " ".join(html.unescape(visible).split())


def top(site, business=None):
    """The notices, the lead and its figures."""
    return text(site, business).partition("Open this file in a browser")[0]
