"""A new business, or a new feed of one, learnt from its files."""

import filecmp
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import TypeAdapter, ValidationError

from pipeline_assets.businesses import business_folders, check_business_name, load_business
from pipeline_assets.declarations.settings import TimeZone
from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home, read_source, write_text
from pipeline_assets.months import MONTH
from pipeline_assets.readers.sheets import ReadOptions
from pipeline_assets.scaffold.columns import identifier
from pipeline_assets.scaffold.draft import FeedDraft
from pipeline_assets.scaffold.feeds import check_flags, draft_feed
from pipeline_assets.scaffold.interview import Flags, Interview, Prompt
from pipeline_assets.scaffold.models.checks import known_values_checks
from pipeline_assets.scaffold.models.marts import InvoiceTable, marts_of
from pipeline_assets.scaffold.models.metrics import models_of
from pipeline_assets.scaffold.models.stops import stopping_checks
from pipeline_assets.scaffold.samples import Group, grouped, read_samples
from pipeline_assets.scaffold.source import names_in, python, with_additions
from pipeline_assets.scaffold.totals_shown import totals_shown
from pipeline_assets.wording import listed

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["python"] = python


class Started(NamedTuple):
    written: list[Path]
    remarks: list[str]
    totals: list[str]
    """What the first files add up to, line by line."""


def start_business(
    home: Home, name: str, paths: Sequence[Path], prompt: Prompt | None, given: Mapping[str, Any]
) -> Started:
    """Writes nothing until every question is settled."""
    flags = Flags.of(given)
    interview, options = Interview(flags, prompt), ReadOptions(flags.encoding, flags.sheets, flags.header_rows)
    for path in (path for path in paths if not path.exists()):
        raise UsageError(f"There is no file {path}.")
    check_business_name(name)
    folder = home.businesses / name
    exists = (folder / "business.py").exists()
    if not exists and name in business_folders(home):
        raise UsageError(f"{name} is one of the businesses that come with the product. Choose another name.")
    known = load_business(folder)[1].feeds if exists else []
    feeds = _draft_feeds(paths, options, interview, {n for feed in known for n in (feed.folder, feed.suffix)})
    texts = dict(_texts(folder, feeds, _timezone(feeds, name, exists)))
    copies = {home.materials / name / f.name / sample.name: sample.path for f in feeds for sample in f.group.samples}
    for path in (path for path in texts if path.exists() and path.name not in ("business.py", "metrics.yml")):
        raise UsageError(f"{path} is there already. Give the feed another name with --feed.")
    for copy in (copy for copy, path in copies.items() if copy.exists() and not filecmp.cmp(copy, path, False)):
        raise UsageError(f"{copy} is there already, with other contents. Move it, or give another name with --feed.")
    totals = [line for feed in feeds for line in totals_shown(feed, _invoices_sql(feed))]
    for path, text in texts.items():
        write_text(path, text)
    for copy, path in copies.items():
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy)
    return Started([*texts, *copies], interview.remarks, totals)


def _draft_feeds(paths: Sequence[Path], options: ReadOptions, interview: Interview, known: set[str]) -> list[FeedDraft]:
    samples = read_samples(paths, options, interview)
    if not (groups := grouped(samples)):
        raise UsageError(f"{listed(path.name for path in paths)} has no rows to learn from. Give a file with some.")
    for remark in (remark for sample in samples for table in sample.tables for remark in table.remarks):
        interview.remark(remark)
    feeds: list[FeedDraft] = []
    for group in groups:
        name = _feed_name(group, feeds, paths, interview.flags.feed)
        if name in known:
            raise UsageError(
                f"There is a feed {name} already. Put further files for it in its folder, or give a name with --feed."
            )
        feeds.append(draft_feed(name, group, _layout(group, groups, options), interview))
    check_flags(feeds, interview)
    for sample in samples:
        if len(sharing := [feed.name for feed in feeds if sample in feed.group.samples]) > 1:
            interview.remark(
                f"{sample.name} holds the tables of {listed(sharing)}. Put a later one in each of their folders."
            )
    return feeds


def _feed_name(group: Group, before: Sequence[FeedDraft], paths: Sequence[Path], given: str | None) -> str:
    """After its first file, or after its sheet where another feed has that file."""
    sample, table = group.members[0]
    stem = re.sub(rf"(?i)(?:[-_ ]*(?:\d|corrected)|(?:^|[-_ ]+)(?:{MONTH})(?![a-z])|\.).*", "", sample.path.name)
    if given and not before:
        stem = given
    elif any(sample in feed.group.samples for feed in before):
        stem = re.sub(r".*\((?!block)(.*)\)$", r"\1", table.sheet.name) or Path(table.file).stem
    elif paths[0].is_dir() and not before and not stem:
        stem = paths[0].resolve().name
    name, taken = identifier(stem, "records", {"files"}), {feed.name for feed in before}
    return identifier(f"{name}_{len(before) + 1}", "", taken) if name in taken else name


def _layout(group: Group, groups: Sequence[Group], options: ReadOptions) -> dict[str, Any]:
    layout: dict[str, Any] = {
        "encoding": options.encoding,
        "sheets": group.sheets_setting(groups) or list(options.sheets) or None,
        "header_rows": 0 if group.is_bare else options.header_rows,
    }
    for sample, table in group.members:
        layout |= {**sample.layout, **table.layout}
    return layout


def _timezone(feeds: Sequence[FeedDraft], name: str, exists: bool) -> str | None:
    zone = next((feed.timezone for feed in feeds if feed.timezone), None)
    try:
        TypeAdapter(TimeZone).validate_python(zone or "UTC")
    except ValidationError:
        raise UsageError(f"{zone} is not a time zone. Write it like Europe/Copenhagen.") from None
    if zone and exists:
        raise UsageError(f"A zone is the whole business's. Set timezone under [{name}] in pipeline.toml instead.")
    return zone


def _texts(folder: Path, feeds: Sequence[FeedDraft], timezone: str | None) -> Iterator[tuple[Path, str]]:
    def rendered(template: str, **facts: object) -> str:
        return _TEMPLATES.get_template(f"{template}.jinja").render(business=folder.name, **facts)

    file = folder / "business.py"
    source = read_source(file) if file.exists() else rendered("business.py", timezone=timezone)
    variables = [identifier(feed.name, "", {name.lower() for name in names_in(source)}).upper() for feed in feeds]
    declarations = "\n".join(
        rendered("feed.py", feed=feed, variable=variable, checks=[*known_values_checks(feed), *stopping_checks(feed)])
        for feed, variable in zip(feeds, variables, strict=True)
    )
    marts = [mart for feed in feeds for mart in marts_of(feed)]
    tables = [rendered("table.py", mart=mart).strip() for mart in marts]
    invoices = [InvoiceTable(feed, feed.invoices) for feed in feeds if feed.invoices]
    tables += [rendered("invoices.py", table=table).strip() for table in invoices]
    yield file, with_additions(source, declarations, variables, tables)
    yield from ((folder / f"{table.name}.sql", _invoices_sql(table.feed)) for table in invoices)
    for mart in marts:
        yield folder / f"{mart.name}.sql", rendered("mart.sql", mart=mart)
        yield (
            folder / "tests" / f"{mart.name}.yml",
            yaml.safe_dump(mart.example, sort_keys=False, default_flow_style=None),
        )

    file = folder / "metrics.yml"
    documents = [read_source(file).rstrip() + "\n"] if file.exists() else []
    for feed in (dated := [feed for feed in feeds if feed.day]):
        taken, dimensions = _declared("---\n".join(documents), file)
        # MetricFlow wants a dimension's name to have one type in all models, and more than one letter.
        day = (
            feed.day if dimensions.get(feed.day, "time") == "time" and len(feed.day) > 1 else f"{feed.name}_{feed.day}"
        )
        for model in models_of(feed, taken):
            categories = [name for name in model.categories if dimensions.get(name) != "time"]
            documents.append(rendered("metrics.yml", feed=feed, day=day, model=model, categories=categories))
    if dated:
        yield file, "---\n".join(documents)


def _invoices_sql(feed: FeedDraft) -> str:
    template = _TEMPLATES.get_template("invoices.sql.jinja")
    return template.render(table=InvoiceTable(feed, feed.invoices)) if feed.invoices else ""


def _declared(metrics: str, file: Path) -> tuple[set[str], dict[str, str]]:
    """The names of the metrics so far, and the type of each dimension."""
    try:
        documents = list(filter(None, yaml.safe_load_all(metrics)))
        models = [document["semantic_model"] for document in documents if "semantic_model" in document]
        dimensions = {one["name"]: one["type"].lower() for model in models for one in model.get("dimensions", ())}
        return {document["metric"]["name"] for document in documents if "metric" in document}, dimensions
    except (yaml.YAMLError, LookupError, TypeError, AttributeError):
        raise UsageError(f"{file} has a mistake, so nothing can be added to it. `pipeline run` names it.") from None
