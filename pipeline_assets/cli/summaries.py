"""A business's status, a trace and a profile, laid out for the terminal."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pipeline_assets.answers.formatting import as_text
from pipeline_assets.answers.status import Status
from pipeline_assets.cli.terminal import print_records, say, warn
from pipeline_assets.wording import counted, listed

if TYPE_CHECKING:
    from pipeline_assets.answers.trace import Origin, Traced

_MOST_FILES = 10


def print_accounts(status: Status) -> None:
    print_records(
        [
            {
                "feed": feed.folder,
                "files": feed.file_counts.get("loaded", 0),
                "read": feed.rows.read,
                "staged": feed.rows.staged,
                "rejected": feed.rows.rejected,
                "replaced": feed.rows.replaced,
                "watermark": feed.watermark,
            }
            for feed in status.feeds
        ]
    )


def print_findings(status: Status, most: int, with_examples: bool = False) -> None:
    for finding in status.failing_checks:
        shown = finding.messages[:most] if finding.level == "warning" else finding.messages
        for message in shown:
            if finding.level == "warning":
                warn(message)
            else:
                say(message, label="Error: ", label_style="bold red")
        if finding.count > len(shown):
            say(
                f"  And {finding.count - len(shown):,} more from {finding.name}; `pipeline status --json` lists more.",
                "dim",
            )
        if (with_examples or finding.level != "warning") and finding.examples and "message" not in finding.examples[0]:
            for example in finding.examples:
                say("  " + ", ".join(f"{name}: {as_text(value)}" for name, value in example.items()), "dim")


def print_files(status: Status) -> None:
    """Files by the handful, and then only what is worth knowing about them."""
    for feed in (feed for feed in status.feeds if feed.files or feed.waiting):
        loaded = [file for file in feed.files if file["status"] == "loaded"]
        counts = listed(f"{count:,} {state}" for state, count in sorted(feed.file_counts.items()))
        say(f"{feed.folder}: {counts or 'none loaded'}", "bold")
        if feed.waiting:
            say(f"  Waiting for the next run: {listed(feed.waiting, 5)}", "yellow")
        for file in loaded[-_MOST_FILES:]:
            version = f" (version {file['version']})" if file["version"] > 1 else ""
            say(f"  {file['source_file']}{version}: {counted(file['rows_read'], 'record')}")
        if len(loaded) > _MOST_FILES:
            say(f"  And {len(loaded) - _MOST_FILES:,} more, in raw_files.", "dim")
        remarks: dict[str, list[str]] = defaultdict(list)
        for file in feed.files:
            for remark in _remarks_on(file):
                remarks[remark].append(file["source_file"].rpartition("/")[2])
        for remark, names in remarks.items():
            say(f"  {remark}: {'every file' if len(names) == len(feed.files) > 3 else listed(names, 5)}")


def _remarks_on(file: dict[str, Any]) -> Iterator[str]:
    yield from (f'Read with {setting} = "{file[setting]}"' for setting in ("date_order", "decimal") if file[setting])
    if file["unknown_columns"]:
        yield f"Unknown columns ({', '.join(file['unknown_columns'])})"
    if file["status"] not in ("loaded", "discarded"):
        yield file["status"].capitalize()


def print_traced(traced: "Traced") -> None:
    if traced.origin:
        _print_origin(traced.origin, with_header=True)
    width = max(map(len, traced.values))
    for name, value in traced.values.items():
        if name not in ("source_file", "source_line"):
            say(as_text(value), label=f"  {name:<{width}}  ", label_style="cyan")
    for behind in traced.behind:
        if behind.count:
            matched = f" with the same {listed(behind.matched_on)}" if behind.matched_on else ""
            shown = (
                f"; the first {len(behind.origins)} (--records shows more)"
                if behind.count > len(behind.origins)
                else ""
            )
            say(f"Behind it: {counted(behind.count, 'record')} of {behind.table}{matched}{shown}", "bold")
        for origin, before in zip(behind.origins, [None, *behind.origins], strict=False):
            _print_origin(origin, with_header=before is None or before.header != origin.header)
    say()


def _print_origin(origin: "Origin", with_header: bool) -> None:
    place = f"{origin.source_file}:{origin.source_line}{f' ({origin.place})' * bool(origin.place)}  "
    if with_header and origin.header:
        say(origin.header, "dim", label=" " * len(place))
    say(origin.text, label=place, label_style="green")


def print_profile(title: str, profile: dict[str, Any]) -> None:
    from pipeline_assets.answers.profile.display import column_rows

    say(f"{title}: {counted(profile['rows'], 'row')}", "bold")
    print_records(column_rows(profile))
    for finding in profile["findings"]:
        say(finding["message"], label="Finding: ", label_style="yellow")
    for name, group in profile.get("groups", {}).items():
        say()
        print_profile(f"{profile['by']} = {name or '(empty)'}", group)
