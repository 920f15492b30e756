import polars as pl

from pipeline_assets.readers.files import read_sheets
from pipeline_assets.readers.sheets import cell_names


def read(folder, content, name="file.csv"):
    """Each record as (line, cells, problem), from a file whose header has the columns a, b and c."""
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [
        (row["line"], [row[cell] for cell in cell_names(len(sheet.header))], row["problem"])
        for sheet in read_sheets(path, lambda cells: len({"a", "b", "c"} & {cell.strip() for cell in cells}))
        for batch in sheet.batches
        for row in pl.DataFrame(batch).iter_rows(named=True)
    ]
