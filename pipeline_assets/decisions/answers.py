"""The owner's answers. They are a text file in the home, so that they travel with the files."""

import json
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace

from pipeline_assets.decisions.lock import deciding
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.errors import UsageError
from pipeline_assets.file_names import name_pattern
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import Home, read_source, write_text
from pipeline_assets.storage.ledger import Version

_HEADING = "# Written by `pipeline decide` and `pipeline expect`. Delete an answer to be asked again.\n"


@dataclass(frozen=True)
class Answer:
    file: str
    answer: str
    question: str
    """The kind of question that it answers, such as `date_order`."""
    sha256: str
    other_files: tuple[str, ...] = ()
    other_sha256: tuple[str, ...] = ()
    always: bool = False
    by: str = ""
    at: str = ""

    @property
    def id(self) -> str:
        return fingerprint(self.answer, self.question, self.sha256, self.other_sha256, self.always)


class Answers:
    """The answers about the files in one folder of `materials/`."""

    def __init__(self, context: BusinessContext, feed: Feed) -> None:
        folder = f"{context.name}/{feed.source_folder}/"
        self.all = [answer for answer in read_answers(context.home) if answer.file.startswith(folder)]
        self._by_bytes: dict[str, list[Answer]] = {}
        for answer in self.all:
            self._by_bytes.setdefault(answer.sha256, []).append(answer)
        self._for_all = [answer for answer in self.all if answer.always]

    def about(self, version: Version) -> list[Answer]:
        """About these very bytes, the oldest first."""
        return self._by_bytes.get(version.sha256, [])

    def given(self, version: Version, kinds: Iterable[str]) -> list[Answer]:
        """About these very bytes, the newest first."""
        return [answer for answer in reversed(self.about(version)) if answer.question in [*kinds]]

    def given_always(self, kind: str, *versions: Version) -> Answer | None:
        """An answer that was given with `--always`, about files that are named as these are or were."""
        for answer in reversed(self._for_all):
            if answer.question == kind and all(_is_named_as_in(answer, version) for version in versions):
                return answer
        return None

    def choice(self, version: Version, kind: str) -> str | None:
        """The answer to a question about one file alone, such as how to read its dates."""
        answer = next(iter(self.given(version, [kind])), None) or self.given_always(kind, version)
        return answer.answer if answer else None


def read_answers(home: Home) -> list[Answer]:
    if not home.answers.exists():
        return []
    try:
        entries = tomllib.loads(read_source(home.answers)).get("answers", [])
        lists = ("other_files", "other_sha256")
        return [Answer(**entry | {name: tuple(entry.get(name, ())) for name in lists}) for entry in entries]
    except (tomllib.TOMLDecodeError, TypeError, AttributeError) as error:
        raise UsageError(f"In {home.answers}: {error}. Mend or delete that answer.") from None


def record_answer(home: Home, answer: Answer) -> None:
    """Takes the place of an earlier answer to the same question."""

    def subject(one: Answer) -> tuple[object, ...]:
        return one.file, one.sha256, one.question, one.other_sha256

    edit_answers(home, lambda answers: [*(known for known in answers if subject(known) != subject(answer)), answer])


def rename_in_answers(home: Home, renamed: Callable[[str], str]) -> None:
    def changed(one: Answer) -> Answer:
        return replace(one, file=renamed(one.file), other_files=tuple(map(renamed, one.other_files)))

    edit_answers(home, lambda answers: list(map(changed, answers)))


def edit_answers(home: Home, edited: Callable[[list[Answer]], list[Answer]]) -> None:
    with deciding(home):
        if (answers := edited(before := read_answers(home))) != before:
            _write_answers(home, answers)


def _write_answers(home: Home, answers: list[Answer]) -> None:
    # JSON's strings, lists and booleans are TOML's too.
    lines = (
        [f"{f.name} = {json.dumps(value, ensure_ascii=False)}\n" for f in fields(a) if (value := getattr(a, f.name))]
        for a in answers
    )
    write_text(home.answers, _HEADING + "".join("\n[[answers]]\n" + "".join(entry) for entry in lines))


def _is_named_as_in(answer: Answer, version: Version) -> bool:
    patterns = {*map(name_pattern, (answer.file, *answer.other_files))}
    return any(name_pattern(path) in patterns for path in (version.source_file, *version.former_names))
