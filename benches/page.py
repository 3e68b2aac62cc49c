"""Writes the tables that a benchmark has printed into docs/figures.md.

A benchmark prints `# NAME`, a header, and rows, with ` | ` between their cells. In the page, a line
`<!-- BENCHMARK: NAME -->` stands above each table. A row there begins with its kind of device.
"""

import re

PLACE = re.compile(r"^(<!-- (\w+): (.+) -->\n)((?:\|.*\n)*)", re.M)
NUMBER = re.compile(r"[-+]?\d[\d,.%]*( \w{1,3})?|")

Table = list[list[str]]


def read_tables(printed: str) -> dict[str, Table]:
    """A table that is printed in parts has its header once."""
    tables: dict[str, Table] = {}
    for part in re.split(r"^# ", printed, flags=re.M)[1:]:
        name, *lines = part.splitlines()
        header, *rows = (line.split(" | ") for line in lines if " | " in line)
        tables.setdefault(name, [header]).extend(rows)
    return tables


def markdown(header: list[str], rows: Table) -> str:
    columns = zip(*rows, strict=True)
    rule = ["--:" if all(map(NUMBER.fullmatch, column)) else "---" for column in columns]
    lines = [f"| {' | '.join(cells)} |\n" for cells in (header, *rows)]
    return "".join([lines[0], f"|{'|'.join(rule)}|\n", *lines[1:]]) if rows else ""


def renew(page: str, benchmark: str, device: str, printed: str) -> str:
    """Puts the printed rows in the place of all that this benchmark had for this device."""
    tables = read_tables(printed)

    def renew_table(place: re.Match[str]) -> str:
        if place[2] != benchmark:
            return place[0]
        old = [line[2:-2].split(" | ") for line in place[4].splitlines()]
        header, rows = old[0] if old else [], [row for row in old[2:] if row[0] != device]
        if table := tables.pop(place[3], None):
            # Under another header, the other device's rows would be misread.
            rows = rows if header[1:] == table[0] else []
            header, rows = ["On", *table[0]], rows + [[device, *row] for row in table[1:]]
        return place[1] + markdown(header, sorted(rows, key=lambda row: row[0], reverse=True))

    page = PLACE.sub(renew_table, page)
    if tables:
        raise ValueError(f"the page has no line `<!-- {benchmark}: {min(tables)} -->`")
    return page
