"""Rows to standard output."""

import json
import sys
from typing import Any

from phonotrace.sheets import header_of, write_rows


def print_rows(rows: list[dict[str, Any]], form: str) -> None:
    header = header_of(rows)
    if form == "json":
        print(json.dumps(rows, ensure_ascii=False, indent=1))
    elif form == "csv":
        write_rows(sys.stdout, header, rows)
    else:
        from tabulate import tabulate

        print(
            tabulate(
                [[row.get(name) for name in header] for row in rows],
                header,
                "plain",
                disable_numparse=True,
            )
        )
