"""Holding a file: the question that it raises, and the answers that settle one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from pipeline_assets.decisions.answers import Answer, Answers
from pipeline_assets.decisions.questions import Option, Question
from pipeline_assets.merge.comparison import Comparison
from pipeline_assets.merge.files import File
from pipeline_assets.wording import listed


class Held(Exception):
    def __init__(self, question: Question, others: Sequence[File]) -> None:
        self.question, self.others = question, others


class Decisions:
    """The answers as the merge of one file uses them."""

    def __init__(self, answers: Answers, file: File) -> None:
        self.answers, self.file = answers, file
        self.used: set[str] = set()
        self.is_added_to_its_like = False
        """It was said to have other records than a file that it mostly repeats."""

    def own(self, kinds: Iterable[str], others: Sequence[File]) -> Answer | None:
        """About this file's bytes: the answer that was given about one of these others, or else any."""
        given = self.answers.given(self.file.version, kinds)
        return self.note(next((answer for answer in given if is_about(answer, others)), next(iter(given), None)))

    def theirs(self, kinds: Iterable[str], others: Sequence[File]) -> Answer | None:
        """An answer about another file and this one. Which of the two is asked about depends on which came first."""
        given = (answer for other in others for answer in self.answers.given(other.version, kinds))
        return self.note(next((answer for answer in given if is_about(answer, [self.file])), None))

    def between(self, kinds: Sequence[str], ours: Sequence[File], theirs: Sequence[File]) -> Iterator[Answer]:
        """About any version of one file beside any of another, whichever was asked about. Later versions first."""
        for asked, others in ((ours, theirs), (theirs, ours)):
            for file in reversed(asked):
                yield from (answer for answer in self.answers.given(file.version, kinds) if is_about(answer, others))

    def given_always(self, kinds: Sequence[str], others: Sequence[File]) -> Answer | None:
        found = (self.answers.given_always(kind, self.file.version, others[-1].version) for kind in kinds)
        return self.note(next(filter(None, found), None))

    def note(self, answer: Answer | None) -> Answer | None:
        self.used.update([answer.id] if answer else [])
        return answer


def is_about(answer: Answer, files: Sequence[File]) -> bool:
    return any(file.version.sha256 in answer.other_sha256 for file in files)


def held(
    comparison: Comparison,
    file: File,
    others: Sequence[File],
    kind: str,
    situation: str,
    meanings: Mapping[str, str],
    endings: Callable[[str], str],
) -> Held:
    """Tries each answer. One with the same result as an earlier one is accepted but not shown."""
    options, results = [], set()
    for answer, meaning in meanings.items():
        digest, outcome = comparison.outcome(endings(answer))
        if digest not in results:
            results.add(digest)
            options.append(Option(str(answer), meaning, outcome))
    version, compared = file.version, {other.version.sha256: other.version.source_file for other in others}
    question = Question(
        version.source_file, version.version, version.sha256, kind, situation, options, compared, [*meanings]
    )
    return Held(question, others)


def name_of(file: File, beside: File) -> str:
    """As short as tells it from the other."""
    ours, theirs = file.version, beside.version
    folder, _, name = ours.source_file.rpartition("/")
    if ours.source_file == theirs.source_file:
        return f"{name} as it was saved before" if file.position < beside.position else name
    return name if folder == theirs.source_file.rpartition("/")[0] else ours.source_file.split("/", 2)[2]


def names_of(files: Sequence[File], beside: File) -> str:
    return listed(dict.fromkeys(name_of(file, beside) for file in files), most=3)
