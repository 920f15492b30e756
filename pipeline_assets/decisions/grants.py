"""Who may use the app. A link, a token or a session is kept as its hash, from which it can't be made again."""

from dataclasses import dataclass
from enum import StrEnum

from pipeline_assets.decisions.decision_file import DecisionFile
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed


class GrantKind(StrEnum):
    LINK = "link"
    SESSION = "session"
    TOKEN = "token"
    PERSON = "person"
    """It opens nothing, and stays when all others have ended, to say whose files a folder holds."""


@dataclass(frozen=True)
class Grant:
    business: str
    name: str
    kind: str
    feed: str = ""
    """The one that a sender may send to. An owner has none."""
    folder: str = ""
    """A sender's own, in that feed's."""
    digest: str = ""
    at: str = ""
    expires: str = ""
    url: str = ""
    """Where a link was made for. The app answers to its host."""


GRANTS = DecisionFile("access.jsonl", Grant)


def senders_folders(context: BusinessContext, feed: Feed) -> set[str]:
    """Each as `source_file` starts."""
    own = (grant for grant in GRANTS.read(context.home) if (grant.business, grant.feed) == (context.name, feed.folder))
    return {f"{context.path_of(feed)}/{grant.folder}/" for grant in own}
