"""Reading a report as its owner does with scripts off."""

import html
import re


def source(site, business=None):
    return site.home.report(business or site.business).read_text(encoding="utf-8")


def visible(markup):
    return " ".join(html.unescape(re.sub(r"(?s)<(script|head|svg|template)\b.*?</\1>|<[^>]+>", " ", markup)).split())


def text(site, business=None):
    return visible(source(site, business))


def top(site, business=None):
    """The notices, the lead and its figures."""
    return visible(source(site, business).partition('<nav class="chips"')[0])
