"""The ways to lay out a label file, each unfolded into one row a photograph."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from lcl_core.data.both_eyes import each_eye, eye_columns
from lcl_core.data.headers import NO, YES, words
from lcl_core.data.lookup import is_photo_name
from lcl_core.data.scale import Scale, plain, whole_number
from lcl_core.data.tables import Columns, Row, Table, TableFile, Vocabulary, match, with_named
from lcl_core.errors import LclError

_SAYS_GRADE = {"grade", "level", "levels", "stage", "severity", "icdr"}
_SAYS_DISEASE = {"dr", "rdr", "retinopathy", "disease", "referable", "refer"}


def unfold(
    file: TableFile,
    vocabulary: Vocabulary,
    named: Mapping[str, str],
    needed: str,
    scale: Scale,
) -> list[Row]:
    """Rows with an image and the `needed` role. The cell `heading` is the grade's header."""
    vocabulary = with_named(vocabulary, named)

    def ordinary(cells: list[str]) -> bool:
        return match(cells, vocabulary).keys() >= {"image", needed, *named}

    def one_hot(cells: list[str]) -> bool:
        columns = match(cells, vocabulary)
        wanted = needed == "grade" and "grade" not in named and columns.keys() >= {"image", *named}
        # A column that only says whether there is disease yields to them.
        outranked = any(plain(cells[at]) not in _SAYS_DISEASE for at in columns.get("grade", []))
        grades = _grade_columns(cells, scale) if wanted and not outranked else {}
        return len({*grades.values()} - {None}) >= (3 if "grade" in columns else 2)

    def paired(cells: list[str]) -> Columns | None:
        return eye_columns(cells, vocabulary, named, needed)

    table = file.find(lambda cells: ordinary(cells) or paired(cells) or one_hot(cells))
    if table is None:
        if needed == "grade" and not named and (rows := _without_header(file, scale)):
            return rows
        raise file.no_header(vocabulary, [*dict.fromkeys(["image", needed, *named])])
    if columns := paired(table.header):
        if needed == "grade" and "left grade" not in columns and "grade" not in named:
            raise LclError(
                f"{file.path}: has one grade for both eyes, which may be only the worse eye's. "
                "Give each eye a column or, to use it for both, name it (--column grade=HEADER)."
            )
        return list(each_eye(table, columns, needed))
    columns = match(table.header, vocabulary)
    if one_hot(table.header):
        return list(_from_one_hot(table, columns, scale))
    rows = table.rows(columns)
    for row in rows if "grade" in columns else []:
        row.cells["heading"] = table.header[columns["grade"][0]]
    return rows


def refuse_yes_or_no(rows: Sequence[Row], scale: Scale, path: object) -> None:
    """A column of 0 and 1 that does not call itself a grade would make every disease mild."""
    heading = words(rows[0]["heading"])
    if "heading" in rows[0].cells and not _SAYS_GRADE.intersection(heading):
        certain = bool(_SAYS_DISEASE.intersection(heading))
        if scale.looks_like_yes_or_no([row["grade"] for row in rows], certain):
            column = f"the column '{rows[0]['heading']}'" if heading else "the second column"
            raise LclError(
                f"{path}: {column} holds only 0 and 1, so it may say yes or no, and 1 would be "
                f"read as '{scale.name(1)}' and not referred. For yes and no, give --scale no,yes "
                "(data.scale in a config). If these are grades, head the column 'grade'."
            )


def _grade_columns(cells: Sequence[str], scale: Scale) -> dict[int, int | None]:
    grades = scale.read_titles(cells)
    return {at: grades[cell] for at, cell in enumerate(cells) if cell in grades}


def _from_one_hot(table: Table, columns: Columns, scale: Scale) -> Iterator[Row]:
    grades = _grade_columns(table.header, scale)
    roles = {f"column {table.header[at]}": at for at in grades}
    absent = [scale.name(grade) for grade in scale.grades if grade not in grades.values()]
    columns = {role: places for role, places in columns.items() if role != "grade"}
    for row in table.rows(columns | {role: [at] for role, at in roles.items()}):
        flags = {at: _flag(row[role]) for role, at in roles.items()}
        chosen = [at for at, flag in flags.items() if flag != 0]
        if len(chosen) > 1 or any(flags[at] != 1 for at in chosen):
            raise LclError(
                f"{row.where}: with a column for each grade, one should hold 1 and the others 0. "
                f"See {' and '.join(table.header[at] for at in chosen)}."
            )
        if absent and not chosen:
            raise LclError(
                f"{row.where}: no grade's column holds 1, and {' and '.join(absent)} has no "
                "column. Add or rename that column, or give one column with the grade."
            )
        grade = grades[chosen[0]] if chosen else None
        yield Row(row.where, row.cells | {"grade": "" if grade is None else str(grade)})


def _flag(cell: str) -> int | None:
    if (number := whole_number(cell)) is not None:
        return number
    return 1 if plain(cell) in YES else 0 if not cell or cell.casefold() in NO else None


def _without_header(file: TableFile, scale: Scale) -> list[Row]:
    """A list of a name and a grade. With more columns, which one is the grade would be a guess."""
    lists = []
    for reading in file.readings:
        lines = ((number, _name_and_grade(cells, file.spaced)) for number, cells in reading())
        # A title is alone in its row. A row of two words may be a header of something else.
        first = next((x for x in lines if len(x[1]) > 1 and not x[1][0].startswith("#")), None)
        if first is None or len(first[1]) != 2:
            continue
        name, grade = first[1]
        if scale.spells(grade) or (is_photo_name(name) and (grade.isdigit() or not grade)):
            lists.append(Table(file.path, ["image", "grade"], chain([first], lines)))
    rows = lists[0].rows({"image": [0], "grade": [1]}) if len(lists) == 1 else []
    graded = any(row["grade"] for row in rows)
    return [Row(row.where, row.cells | {"heading": ""}) for row in rows if graded]


def _name_and_grade(given: list[str], spaced: bool) -> list[str]:
    cells = [cell for cell in given if cell]
    if len(cells) == 2 and is_photo_name(cells[1]):
        return cells[::-1]
    if len(cells) == 1 and is_photo_name(cells[0]) and (spaced or len(given) > 1):
        return [*cells, ""]
    if len(given) == 2:
        return given
    if spaced and len(cells) > 2:
        end = next((n for n, c in enumerate(cells, start=1) if is_photo_name(c)), len(cells) - 1)
        return [" ".join(cells[:end]), " ".join(cells[end:])]
    return cells
