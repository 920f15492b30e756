"""The manual's examples are run as written. In a console block, each line of output is part of the real output."""

import re
import shlex

import pytest

from pipeline_assets.cli.main import app
from pipeline_assets.declarations.settings import Layout
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.engine.project import SHARED_SECTIONS, Project
from pipeline_assets_tests.site import REPOSITORY

PAGES = {path.name: path for path in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]}
BLOCK = re.compile(
    r"(?:^`(?P<file>[^`\n]+)`(?:, [^\n]*)?:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```", re.MULTILINE | re.DOTALL
)


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


@pytest.mark.long
@pytest.mark.parametrize("page", sorted(page for page in PAGES if "```console" in text_of(page)))
def test_a_page_works_as_written(site, page):
    for block in BLOCK.finditer(text_of(page)):
        if (file := block["file"]) and file.startswith("materials/"):
            site.drop(file.removeprefix("materials/"), block["text"])
        elif file:
            site.write(file, block["text"])
        for example in (
            re.split(r"^\$ ", block["text"], flags=re.MULTILINE)[1:] if block["language"] == "console" else ()
        ):
            command, *expected = example.splitlines()
            status = int(any(line.startswith(("Question: ", "Error: ", "FAILED")) for line in expected))
            said = (site.call if page == "README.md" else site.call_here)(*shlex.split(command), status=status)
            assert [line for line in expected if line not in said] == [], said


def test_the_settings_in_the_manual_are_valid(site):
    for block in (block for block in BLOCK.finditer(text_of("settings.md")) if block["language"] == "toml"):
        site.write("pipeline.toml", block["text"])
        assert site.context("wind").settings.timezone != "UTC" or site.context().layouts


def test_the_manual_names_every_command_setting_and_check(site):
    contexts = Project(site.home).contexts()
    models = [Layout, *SHARED_SECTIONS.values(), *(context.business.settings for context in contexts)]
    expected = {
        "commands.md": [f"`pipeline {command.callback.__name__}" for command in app.registered_commands],
        "settings.md": [f"`{name}`" for model in models for name in model.model_fields],
        "operating.md": [f"`{check.name}`" for p in contexts for step in graph_of(p).values() for check in step.checks],
    }
    assert [name for page, names in expected.items() for name in names if name not in text_of(page)] == []


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [
        (page.parent / (target or page.name), anchor)
        for page in [*PAGES.values(), REPOSITORY / "CHANGELOG.md"]
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [
        (to.name, anchor) for to, anchor in links if not to.exists() or (anchor and anchor not in anchors(to))
    ] == []
