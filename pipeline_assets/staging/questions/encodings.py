"""The question about a file whose encoding only its owner can confirm."""

from collections import deque
from encodings.aliases import aliases

from pipeline_assets.decisions.questions import Option, Question
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.discovery import FeedFolder
from pipeline_assets.ingest.pii.redaction import erased_values
from pipeline_assets.readers.files import read_sheets
from pipeline_assets.readers.limits import RefusedFile, UnknownEncoding
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import Version

_MOST_SHOWN = 4


def encoding_question(warehouse: Warehouse, context: BusinessContext, feed: Feed, version: Version) -> Question:
    """Nothing of such a file is stored, so its words come from the file itself. A private feed's are never shown."""
    folder, readings = FeedFolder(warehouse, context, feed), {"cp1252": ""}
    for file in (file for file in folder.files if file.source_file == version.source_file):
        try:
            for sheet in read_sheets(file.path, member=file.member):
                deque(sheet.batches, maxlen=0)
        except UnknownEncoding as question:
            readings = dict(question.readings)
        except (RefusedFile, OSError):
            break  # It has changed since it was read, and the next run looks at it again.
    erased = erased_values(folder.erasures)
    options = [
        Option(encoding, f"If it is in {encoding}", f'it reads "{erased(words)}"' * bool(words and not feed.is_private))
        for encoding, words in list(readings.items())[:_MOST_SHOWN]
    ]
    names = sorted({spelling for name in (*aliases, *aliases.values()) for spelling in (name, name.replace("_", "-"))})
    situation = f"{version.label} is in an encoding other than UTF-8 or Windows-1252."
    accepted = [name for name in names if "codec" not in aliases.get(name, name) and "rot" not in name]
    return Question(
        version.source_file, version.version, version.sha256, "encoding", situation, options, accepted=accepted
    )
