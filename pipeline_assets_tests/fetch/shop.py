"""A shop whose sales are fetched."""

from pipeline_assets import Books

HEADER = "date,item,amount\n"
OFX = "OFXHEADER:100\nDATA:OFXSGML\n\n<OFX><BANKMSGSRSV1></BANKMSGSRSV1></OFX>\n"
FEED = 'Feed("sales", "Sales.", day="date", columns=[Day("date", required=True), Text("item"), Exact("amount")])'


def day(number, amount=1):
    return f"{HEADER}2025-03-{number:02},Item {number},{amount}\n"


class Shop:
    def __init__(self, site):
        site.declare(FEED)
        self.site, self.said = site, []
        self.folder = site.home.materials / "shop/sales/till"

    @property
    def books(self):
        return Books(self.site.root, "shop", log=self.said.append)

    def source(self, url, settings="", quiet_seconds=0, more=""):
        address = f'url = "{url}"\n' if url else ""
        source = f'[[sources]]\nfeed = "shop/sales"\nname = "till"\n{address}{settings}'
        self.site.write("pipeline.toml", f"[running]\nquiet_seconds = {quiet_seconds}\n{source}\n{more}")

    def fetch(self):
        """The files that landed, of a fetch that must succeed."""
        [self.fetched] = self.books.fetch()
        assert self.fetched.source.failure == ""
        return [file.removeprefix("shop/sales/till/") for file in self.fetched.files]

    def failure(self):
        [self.fetched] = self.books.fetch()
        assert self.fetched.source.failure
        return self.fetched.source.failure

    def files(self):
        """Those that a run would find."""
        paths = {path.relative_to(self.folder).as_posix(): path for path in self.folder.rglob("[!.]*")}
        return {name: path.read_bytes().decode() for name, path in paths.items() if path.is_file()}

    def total(self):
        self.site.build("shop")
        return self.site.rows("select count(*), sum(amount)::integer from stg_sales")[0]
