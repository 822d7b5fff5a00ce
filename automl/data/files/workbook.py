"""Excel and OpenDocument workbooks, through calamine. A sheet is always read whole."""

import warnings
from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from automl.data.files.header import HEAD_ROWS, column_names, expected_count, find_header
from automl.data.files.source import Source, cells_of
from automl.data.files.table_file import how_to_set
from automl.data.frames import Frame, listed, named
from automl.data.numbers import EXACT_IN_FLOAT64
from automl.errors import InputError, unknown

# A sheet with less than this share of the largest one's cells is taken for notes.
_NOTES_SHARE = 0.1


def read_workbook(source: Source) -> Iterator[Frame]:
    try:
        with source.file.location.open("rb") as file, warnings.catch_warnings():
            # About a default for merged cells, which are not used here and which older versions lack.
            warnings.simplefilter("ignore", DeprecationWarning)
            rows = _choose_sheet(CalamineWorkbook.from_filelike(file), source).to_python(
                skip_empty_area=False
            )
    except CalamineError as error:
        raise InputError(f"{source.file} is damaged, locked or not a workbook: {error}") from error
    columns = [column for column in zip(*rows, strict=True) if column.count("") < len(column)]
    if not columns:
        raise InputError(f"The sheet in {source.file} is empty.")
    length = (source.file.header_row or 0) + HEAD_ROWS
    head = list(zip(*(column[:length] for column in columns), strict=True))
    header = find_header(head, source)
    names = column_names(head, header, len(columns), source)
    yield named(names, [cells_of([_plain(cell) for cell in column[header + 1 :]]) for column in columns])


def _choose_sheet(book: Any, source: Source) -> Any:
    wanted, names = source.file.sheet, book.sheet_names
    if wanted is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        name = wanted if wanted in names else by_position.get(str(wanted))
        if name is None:
            raise unknown(f"sheet in {source.file}:", wanted, names)
        return book.get_sheet_by_name(name)

    sheets = [
        book.get_sheet_by_name(sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if not sheets:
        raise InputError(f"{source.file} has no visible sheet. Name one, as in {how_to_set('sheet', 1)}.")

    def matches(sheet: Any) -> int:
        return max(
            (expected_count(row, source.expected) for row in sheet.to_python(nrows=HEAD_ROWS)), default=0
        )

    if best := max(map(matches, sheets)):
        tables = [sheet for sheet in sheets if matches(sheet) == best]
    else:
        largest = max(sheet.height * sheet.width for sheet in sheets)
        tables = [sheet for sheet in sheets if sheet.height * sheet.width >= _NOTES_SHARE * largest]
    chosen = tables[0]
    if len(tables) > 1:
        source.warnings.append(
            f"Read only the sheet {chosen.name!r} of {source.file}, "
            f"not {listed(sheet.name for sheet in tables[1:])}. "
            f"Choose one as in {how_to_set('sheet', tables[1].name)}."
        )
    elif sum(sheet.height > 0 for sheet in sheets) > 1:
        source.notes.append(f"Read the sheet {chosen.name!r} of {source.file}.")
    return chosen


def _plain(cell: object) -> object:
    if type(cell) is float and cell.is_integer() and abs(cell) <= EXACT_IN_FLOAT64:
        return int(cell)
    return None if cell == "" else cell
