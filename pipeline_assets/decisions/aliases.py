"""Aliases: two spellings that are one name, and pairs that only look so."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from pipeline_assets.decisions.decision_file import DecisionFile
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.names import folded, name_key


@dataclass(frozen=True)
class Alias:
    business: str
    name: str
    other: str
    by: str
    at: str
    different: bool = False
    """They are two, and are not suggested again."""

    @property
    def id(self) -> str:
        return fingerprint(self)

    @property
    def pair(self) -> frozenset[str]:
        return frozenset(map(name_key, (self.name, self.other)))

    def edited(self, text: Callable[[str], str]) -> "Alias":
        return replace(self, name=text(self.name), other=text(self.other), by=text(self.by))


ALIASES = DecisionFile("aliases.jsonl", Alias)


def aliases_of(context: BusinessContext) -> list[Alias]:
    return [alias for alias in ALIASES.read(context.home) if alias.business == context.name]


def with_other_spellings(context: BusinessContext, names: Sequence[str]) -> list[str]:
    """These names, and all that were merged with one of them."""
    final = final_names(aliases_of(context))
    given = set(map(folded, names))
    wanted = given | {folded(last) for name, last in final.items() if folded(name) in given}
    merged = (one for name, last in final.items() if folded(last) in wanted for one in (name, last))
    return [*names, *dict.fromkeys(name for name in merged if folded(name) not in given)]


def without_names(aliases: Sequence[Alias], context: BusinessContext, gone: Collection[str]) -> list[Alias]:
    """Takes the `name_key` of names that no record has any more. One stays while another name leads to it."""
    own = [alias for alias in aliases if alias.business == context.name]
    while True:
        unused = set(gone) - {name_key(alias.other) for alias in own if not alias.different}
        needless = [a for a in own if name_key(a.name) in unused or (a.different and name_key(a.other) in unused)]
        if not needless:
            return [alias for alias in aliases if alias in own or alias.business != context.name]
        own = [alias for alias in own if alias not in needless]


def final_names(aliases: Iterable[Alias]) -> dict[str, str]:
    """What each name becomes, at the end of its chain of aliases."""
    merged = {name_key(alias.name): alias for alias in aliases if not alias.different}
    final = {}
    for key, alias in merged.items():
        passed, last = [key], alias
        while (following := name_key(last.other)) in merged and following != passed[-1]:
            if following in passed:
                raise UsageError(f"That would make a circle: {last.other} is {merged[following].other} already.")
            passed.append(following)
            last = merged[following]
        final[alias.name] = last.other
    return final
