"""`pipeline serve` and `pipeline invite`."""

from typing import Annotated

import typer

from pipeline_assets.cli.display.terminal import print_table, say, warn
from pipeline_assets.cli.options import BusinessName, books_of
from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home


def serve(
    host: Annotated[str, typer.Option(help="The address to listen at. 0.0.0.0 is every one.")] = "127.0.0.1",
    port: Annotated[int, typer.Option("--port", "-p", min=1, max=65535)] = 8000,
    upload_mb: Annotated[int, typer.Option(min=1, help="The most that one sending may hold.")] = 50,
    files_per_hour: Annotated[int, typer.Option(min=1, help="The most that one person may send.")] = 300,
) -> None:
    """Serve the owner's app, for all of the home's businesses."""
    from pipeline_assets.web.server import serve
    from pipeline_assets.web.visit import Site

    def announce() -> None:
        say(f"The app is at http://{host}:{port}. `pipeline invite` makes a link to it, and Ctrl-C stops it.")
        if host not in ("127.0.0.1", "localhost", "::1"):
            warn("Others on this network can read plain HTTP. Put it behind HTTPS, unless you trust them all.")

    serve(Site(Home.from_environment(), upload_mb * 10**6, files_per_hour), host, port, announce)


def invite(
    business: BusinessName,
    name: Annotated[str | None, typer.Argument(help="Such as Owner, or North till. With none, lists them.")] = None,
    feed: Annotated[str, typer.Option(help="They may only send files, to this feed.")] = "",
    token: Annotated[bool, typer.Option("--token", help="Give a token for a script, and no link.")] = False,
    url: Annotated[str, typer.Option(help="Where they reach the app.")] = "http://127.0.0.1:8000",
    revoke: Annotated[bool, typer.Option("--revoke", help="End their links, sessions and tokens.")] = False,
) -> None:
    """Let somebody into the app."""
    books = books_of(business)
    if name is None and (feed or token or revoke):
        raise UsageError(f'Say who, as in `pipeline invite {business} "North till"`.')
    if name is None:
        rows = [
            (g.name, f"send to {g.feed}" if g.feed else "do all", g.kind, g.at[:10], g.expires[:10])
            for g in books.access()
        ]
        print_table(["name", "may", "has", "since", "until"], rows)
        return
    if revoke:
        books.revoke(name)
        say(f"{name} has no access to {business} any more. Their files stay.")
        return
    secret, grant = vars(books.invite(name, feed=feed, token=token, url=url)).values()
    if feed:
        say(f"{grant.name} sends to materials/{business}/{feed}/{grant.folder}/, and sees only how those fared.")
    if token:
        say(f"PUT each file to {grant.url}/api/{business}/{feed or 'FEED'}/NAME. Its bearer token is shown only now:")
    else:
        import segno

        segno.make(secret).terminal(compact=True)
        say(f"This link lets {grant.name} in. It works once, within seven days:")
    print(secret)
