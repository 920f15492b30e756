"""What no file can say of itself. A flag settles it, or else a question in the terminal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.wording import listed

Prompt = Callable[[str, Sequence[str]], str]
"""Takes a question and its answers, the first of which is the default. With no answers, any text will do."""


@dataclass(frozen=True)
class Flags:
    """Columns go by their headers or by their new names."""

    feed: str | None = None
    key: Sequence[str] = ()
    kind: str | None = None
    day: str | None = None
    sums: Sequence[str] = ()
    keep: Sequence[str] = ()
    fill_down: Sequence[str] = ()
    date_order: str | None = None
    decimal: str | None = None
    negative: str | None = None
    timezone: str | None = None
    encoding: str | None = None
    header_rows: int | None = None
    sheets: Sequence[str] = ()

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Flags":
        """From options as a caller writes them, where one name may stand for a list of it."""
        defaults = vars(cls())
        for name in given.keys() - defaults.keys():
            raise UsageError(f"There is no option {name}. {suggest(name, defaults)}")
        flags: dict[str, Any] = {
            n: [v] if isinstance(v, str) and defaults[n] == () else v for n, v in given.items() if v is not None
        }
        flags["decimal"] = {"point": ".", "comma": ","}.get(given.get("decimal", ""), given.get("decimal"))
        return cls(**flags)


@dataclass
class Interview:
    flags: Flags
    prompt: Prompt | None = None
    remarks: list[str] = field(default_factory=list)

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)

    def ask(self, question: str, answers: Sequence[str], flag: str) -> str | None:
        """For what a run would otherwise stop and ask. With no terminal it stays open."""
        if self.prompt:
            return (
                self.prompt(f"{question} With later, the run asks.", ["later", *answers]).replace("later", "") or None
            )
        self.remark(f"{question} The run will ask, unless you give {flag} {listed(answers[:4], last='or')}.")
        return None

    def offer(self, question: str, answers: Sequence[str], unasked: str = "") -> str:
        """For what has a safe default, which is the first answer. `unasked` is said where there is no terminal."""
        if self.prompt:
            return self.prompt(question, answers)
        if unasked:
            self.remark(unasked)
        return answers[0] if answers else ""
