"""Files as people save them give the result of the frame that they were made from."""

import datetime as dt
import json
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from automl import AutoMLWarning, InputError, TableFile, read_table
from automl.data import Roles, prepare
from automl.data.files.reading import Reading
from automl.data.numbers import parse_number, to_numbers

from test_data_columns import assert_same_table

N = 60
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "age": RNG.integers(18, 80, N),
        "unit price": RNG.normal(900, 2500, N).round(2),
        "mass": np.where(np.arange(N) == 7, np.nan, RNG.integers(100, 999, N) / 100 + 0.001).round(3),
        "city": RNG.choice(["Paris", "Orléans", "New York", "NA"], N),
        "zip": RNG.choice(["02134", "10001"], N),
        "member": RNG.random(N) < 0.5,
        "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(0, 500, N), "D"),
        "target": RNG.integers(0, 3, N),
    }
)
CLEAN = prepare(FRAME, None, Roles())
CSV = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)


def csv(frame=FRAME, **options):
    return frame.to_csv(index=False, **options)


def prices(write):
    return FRAME.assign(**{"unit price": FRAME["unit price"].map(write)})


@pytest.fixture
def write(tmp_path):
    def write(text, name="data.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def assert_reads_as_clean(file):
    data = prepare(file, None, Roles(target="target"))
    assert_same_table(data.table, CLEAN.table)
    assert_array_equal(data.target.decode(data.y), FRAME["target"].to_numpy(), strict=True)
    assert_same_table(CLEAN.schema.encode(file), CLEAN.table)
    return data


def save(frame, path):
    if path.suffix == ".parquet":
        frame.set_axis(np.arange(len(frame)) ** 2).to_parquet(path)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False, engine="xlsxwriter")
    elif ".json" in path.name:
        frame.to_json(path, orient="records", lines=".jsonl" in path.name, date_format="iso")
    elif path.suffix == ".zst":
        with pa.output_stream(path) as stream:
            stream.write(csv(frame).encode())
    else:
        frame.to_csv(path, index=False, sep="\t" if ".tsv" in path.name else ",")
    return path


@pytest.mark.parametrize(
    "suffix",
    [
        "CSV",
        "tsv",
        "txt",
        "csv.gz",
        "tsv.bz2",
        "csv.xz",
        "csv.zst",
        "zip",
        "parquet",
        "xlsx",
        "jsonl",
        "jsonl.gz",
        "json",
    ],
)
def test_each_format(tmp_path, suffix):
    path = save(FRAME, tmp_path / f"data.{suffix}")
    assert assert_reads_as_clean(str(path)).warnings == ()
    pd.testing.assert_frame_equal(read_table(path), FRAME, check_dtype=False, check_exact=True)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + csv(lineterminator="\r\n"),
        csv(lineterminator="\r"),
        csv(sep=";", decimal=",", date_format="%d.%m.%y"),
        csv(sep="|", date_format="%m/%d/%Y", na_rep="#DIV/0!"),
        csv(quoting=1, date_format="%d %b %Y", na_rep="n/a"),
        csv(quoting=1).replace('","', '", "'),
        "sep=;\n" + csv(sep=";"),
        'Sales, by "day"\n\n# Exported: 2024-01-01\n' + CSV,
        "Sales,,,,,,,\nWho,Who,What,What,What,What,What,What\n" + CSV,
        CSV.replace(",", " , ").replace("New York", "New\xa0York"),
        unicodedata.normalize("NFD", CSV),
        HEADER.upper().replace(" ", "_") + "\n  \n" + BODY + "\n\n",
        CSV.replace("\n", ",\n"),
        HEADER + ",\n" + BODY,
        HEADER + "\n" + BODY.replace("\n", ",\n"),
        csv(prices("${:,.2f}".format)),
        csv(prices(lambda v: f"({-v:,})" if v < 0 else f"{v:,}")),
        csv(
            prices(lambda v: f"{v:,}".translate(str.maketrans(",.-", "\u202f,\u2212"))), sep=";", decimal=","
        ),
        csv(prices(lambda v: f"{v:,}".translate(str.maketrans(",.", ".,"))), sep=";", decimal=","),
    ],
    ids=range(19),
)
def test_dialects(write, text):
    assert assert_reads_as_clean(write(text)).warnings == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV + ",,,,,,,\n, ,,,,,,\n", "2 empty rows"),
        (CSV + "Source: census,,,,,,,\n", "footer"),
        (CSV + HEADER + "\n", "1 repeated header row"),
        (f"{HEADER}\nyears,$,kg,,,,,-\n{BODY}", "row of units"),
        (CSV + f"{FRAME['age'].sum()},,,Total,,,,\n", "holds totals"),
    ],
    ids=range(5),
)
def test_rows_that_are_not_data_are_left_out_aloud(write, text, message):
    with pytest.warns(AutoMLWarning, match=message):
        (warning,) = assert_reads_as_clean(write(text)).warnings
    assert message in warning


def test_a_row_that_only_looks_like_totals_is_kept(write):
    with pytest.warns(AutoMLWarning, match="looks like totals"):
        assert len(read_table(write("brand,n\nShell,1\nEsso,2\nTotal,7\n"))) == 3


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("Exported,today\nBy,Ann\n\nx,y\n1,2\n3,4\n", ["x", "y"], 2),
        (",x\n0,5.5\n1,6.5\n", ["Unnamed: 0", "x"], 2),
        ('"x","y"\n"a",5,6\n"b",7,8\n', ["Unnamed: 0", "x", "y"], 2),
        ("#,x\n1,a\n2,b\n", ["#", "x"], 2),
        ("# x,y\n1,2\n3,4\n", ["# x", "y"], 2),
        ("land,2020,2021\nfr,1,2\nde,3,5\n", ["land", "2020", "2021"], 2),
        ("a,,c\nx,y,z\nx,v,w\n", ["a", "Unnamed: 1", "c"], 2),
        ("a,b,c,d\n1,,,\n,2,,\nw,x,y,z\n", ["a", "b", "c", "d"], 3),
        ("a,b\nx,y\n\nv,w\nx,w\n", ["a", "b"], 3),
        ("mass, kg;y\n1,5;2\n2,5;3\n", ["mass, kg", "y"], 2),
        ('text,y\n"one, two,\nthree",1\n5" nail,2\n', ["text", "y"], 2),
        ("x,y", ["x", "y"], 0),
        ("review,,label\ngood,a,yes\nbad,b,no\nfine,c,no\n", ["review", "Unnamed: 1", "label"], 3),
        ("Sales, by day, by shop, final\nx,y\n1,2\n3,4\n", ["x", "y"], 2),
        ("name\nAnn\nLee, Bo\nCy\nDi\n", ["name"], 4),
    ],
)
def test_the_header_is_found_and_no_row_is_lost(write, text, names, rows):
    frame = read_table(write(text))
    assert (list(frame), len(frame)) == (names, rows)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "\n", "is empty"),
        ("a.csv", 'ids,x\n"1,2","1,234"\n"3,4","2,500"\n', "'x'.*--decimal"),
        ("a.csv", "x,y\n1,2\n3,4,5\n4,5\n", "Row 2 .* 3 fields where 2"),
        ("a.csv", 'x,y\n1,a\n2,"b\n3,c\n4,d\n', "quote on line 3"),
        ("a.csv", 'x,y\n1,"a\n2,b\n3,"c\n4,d\n', "quote on line 2"),
        ("a.csv", "5.1,3.5,a\n4.9,3.0,b\n4.7,3.2,a\n", "no column names.*--header-row 0"),
        ("a.csv", "a,b,yes\nc,b,no\na,d,yes\n", "no column names"),
        ("a.csv", "x, x ,y\n1,2,3\n", "called 'x'"),
        ("a.csv", "x;y\n1.234;1\n12;2\n", r"'x'.*'1\.234'.*--decimal"),
        ("a.csv", "x\ty\n1,234\t1\n12\t2\n", r"'x'.*'1,234'.*--decimal"),
        ("a.csv", "x,y\n01/02/2024,1\n", "day first or month first.*--dayfirst"),
        ("a.jsonl", '{"x": 1}\n{"x": \n', "Line 2"),
        ("a.jsonl", '{"x": 1}\n5\n', "Line 2"),
        *((name, "x,y\n1,2\n", name) for name in ("a.xlsx", "a.parquet", "a.csv.gz", "a.zip", "a.csv.xz")),
    ],
)
def test_errors_name_the_cause(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(text, name))


def test_a_missing_file_and_a_zip_of_several(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "none.csv")
    with pytest.raises(InputError, match="does not exist"):
        read_table(CSV)
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("train.csv", CSV)
        archive.writestr("test.csv", CSV)
    with pytest.raises(InputError, match=r"'train\.csv', 'test\.csv'"):
        read_table(tmp_path / "two.zip")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(write, encoding):
    for text in (CSV, HEADER + "\n" + BODY.replace("é", "e") * 20 + BODY):
        with pytest.raises(InputError, match=r"--encoding.*utf-16"):
            read_table(write(text, encoding=encoding))
    assert_reads_as_clean(TableFile(write("Année\n" + CSV, encoding=encoding), encoding=encoding))


def test_options_settle_doubts_and_the_model_remembers(write):
    train = write("x;day;y\n1.234;01/02/2024;0,5\n2.500;03/04/2024;1,5\n7;05/06/2024;2,5\n")
    data = prepare(TableFile(train, dayfirst=False), None, Roles())
    assert_array_equal(data.table.numbers[:, 0], [1234, 2500, 7])
    assert_array_equal(data.y, [0.5, 1.5, 2.5])
    for text in ("x;day\n1.234;01/02/2024", "x,day\n1234,2 Jan 2024", "day\tX\n01-02-24\t1 234"):
        assert_same_table(data.schema.encode(write(text)), data.table.take(slice(1)))
    other = data.schema.encode(TableFile(write("x,day\n1.234,01/02/2024"), dayfirst=True))
    assert other.numbers[0, 0] == np.float32(1.234)
    assert other.times[0, 0] == pd.Timestamp("2024-02-01").timestamp()
    assert read_table(write("x;y\n1.234;1"), decimal=",")["x"].tolist() == [1234]
    assert read_table(write("5.1 3.5\n4.9 3"), header_row=0, separator=" ")[1].tolist() == [3.5, 3]


def test_a_file_of_one_column(write):
    schema = prepare(FRAME[["age", "target"]], None, Roles()).schema
    assert schema.encode(write("age\n1,5\n2,5\n")).numbers[:, 0].tolist() == [1.5, 2.5]
    with pytest.warns(AutoMLWarning, match="1 empty row"):
        assert len(schema.encode(write("age\n1\n\n2\n"))) == 2


def test_a_doubt_that_the_model_cannot_settle_is_an_error(write):
    for old, new, message in (("31/01/2024", "01/02/2024", "--dayfirst"), ("1,5", "1,234", "--decimal")):
        text = f"{HEADER.replace(',', ';')}\n30;1,5;2;Paris;02134;true;31/01/2024;1"
        CLEAN.schema.encode(write(text))
        with pytest.raises(InputError, match=message):
            CLEAN.schema.encode(write(text.replace(old, new)))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_parts_agree_with_the_whole_when_only_the_last_row_shows_the_dialect(
    write, tmp_path, monkeypatch, suffix
):
    monkeypatch.setattr("automl.data.files.delimited._BLOCK_BYTES", 1)
    schema = prepare(write('x,day,y\n"1,234.5",31/01/2024,1\n2,01/02/2024,2'), None, Roles()).schema
    frame = pd.DataFrame({"x": ["1,234"] * 400 + ["1,5"], "day": ["01/02/2024"] * 400 + ["01/31/2024"]})
    reading = Reading(TableFile(save(frame, tmp_path / f"new.{suffix}")), fitted=schema)
    parts = [pd.DataFrame(part) for _, part in reading.for_prediction(200)]
    assert len(parts) > 2
    assert pd.concat(parts)["x"].tolist() == [1.234] * 400 + [1.5]
    assert pd.concat(parts)["day"].dt.month.tolist() == [1] * 401


@pytest.mark.parametrize(("name", "encoding"), [("a.csv", "utf-8"), ("a.csv", "cp1252"), ("a.zip", "utf-8")])
def test_a_reading_may_be_abandoned(tmp_path, monkeypatch, name, encoding):
    monkeypatch.setattr("automl.data.files.delimited._BLOCK_BYTES", 1)
    pd.concat([FRAME] * 100).to_csv(tmp_path / name, index=False, encoding=encoding)
    parts = Reading(TableFile(tmp_path / name, encoding=encoding), fitted=CLEAN.schema).for_prediction(8)
    assert_same_table(CLEAN.schema.encode(next(parts)[1]).take(slice(N)), CLEAN.table)
    parts.close()


def test_json_keys_may_be_absent_and_types_mixed(write):
    rows = [{"a": 1}] * 9 + [{"a": "n/a", "b": 2**60 + 1, "c": [1]}]
    path = write("\n".join(map(json.dumps, rows)), "a.jsonl")
    assert all(list(part) == ["a", "b", "c"] for part, _ in Reading(TableFile(path)).for_prediction(8))
    frame = read_table(path)
    assert (frame["a"].sum(), frame["b"].iloc[-1]) == (9, 2**60 + 1)


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        pd.DataFrame({"About": ["Made up"]}).to_excel(book, sheet_name="notes", index=False)
        FRAME.to_excel(book, sheet_name="2023", index=False, startrow=3, startcol=2)
        book.sheets["2023"].write(0, 0, "Customers")
        FRAME[:20].to_excel(book, sheet_name="2024", index=False)
    with pytest.warns(AutoMLWarning, match="only the sheet '2023'.*not '2024'"):
        assert len(read_table(path)) == N
    assert len(read_table(path, sheet=3)) == len(read_table(path, sheet="2024")) == 20
    with pytest.raises(InputError, match="Did you mean 'notes'"):
        read_table(path, sheet="note")


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["1", "0", ""], np.array([0, 1])),
        (["TRUE", "FALSE", "?"], np.array([False, True])),
        (["0,5", "1,0"], np.array([0.5, 1.0])),
        (["01", "02"], np.array(["01", "02"], dtype=object)),
        (["1", "2", "None"], np.array(["1", "2", "None"], dtype=object)),
        ([" no", "no ", "NA"], np.array(["NA", "no"], dtype=object)),
    ],
)
def test_labels_have_their_natural_type(write, written, labels):
    text = "x;y\n" + "".join(f"{row % 7};{written[row % len(written)]}\n" for row in range(30))
    assert_array_equal(prepare(write(text), None, Roles()).target.classes, labels, strict=True)


def test_roles_and_declared_kinds_in_a_file(write):
    path = write(csv(FRAME.assign(w=FRAME["age"] / 8), sep=";", decimal=",", date_format="%d/%m/%Y"))
    kinds = {"age": "category", "zip": "number", "mass": "ignore"}
    roles = Roles(target="unit price", weight="w", time="day", group="city", column_types=kinds)
    data, expected = prepare(path, None, roles), prepare(FRAME.assign(w=FRAME["age"] / 8), None, roles)
    assert_same_table(data.table, expected.table)
    for name in ("y", "weight", "times", "groups"):
        assert_array_equal(getattr(data, name), getattr(expected, name))


def test_serial_dates_are_pointed_out(write):
    serials = (FRAME["day"] - pd.Timestamp("1899-12-30")).dt.days
    (warning,) = prepare(write(csv(FRAME.assign(day=serials))), None, Roles()).warnings
    assert warning.startswith("Column 'day' seems to hold a spreadsheet's day numbers")


def test_units_stray_values_and_near_duplicates(write):
    frame = prices("{} kg".format).astype({"age": object})
    frame.loc[0, ["age", "city"]] = "about 30", "PARIS"
    data = prepare(write(csv(frame)), None, Roles())
    assert_array_equal(data.table.numbers[:, 1], CLEAN.table.numbers[:, 1])
    assert "'about 30'" in data.warnings[0]
    assert "'PARIS' and 'Paris'" in data.warnings[1]
    assert_same_table(CLEAN.schema.encode(write(CSV.replace("Paris", "PARIS"))), CLEAN.table)


@pytest.mark.parametrize("mark", ".,")
def test_whole_columns_of_text_are_read_like_single_values(mark):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("0123456789" * 3 + ".,-+e "), rng.integers(1, 22))) for _ in range(3000)]
    texts = [
        "NaN",
        *["1"] * 40,
        "inf",
        "?",
        *(text for text in texts if parse_number(text, mark) is not None),
    ]
    for some in (texts, [text for text in texts if len(text) < 9]):
        expected = to_numbers(np.array(some, dtype=object), "x", mark)
        found = to_numbers(pd.array(some, dtype="string[pyarrow]"), "x", mark)
        assert all(a == b or (a != a and b != b) for a, b in zip(found, expected, strict=True))


def test_a_first_value_of_nan_does_not_hide_a_number_column(write):
    assert read_table(write("x,y\nNaN,1\n1.5,2\n2.5,3\n3.5,4\n4.5,4\n"))["x"].sum() == 12


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).with_columns(
            pl.col("city").cast(pl.Categorical), pl.col("day").cast(pl.Date), pl.col("mass").cast(pl.Float32)
        ),
        lambda frame: frame.to_records(index=False),
    ],
)
def test_other_containers(convert):
    assert_reads_as_clean(convert(FRAME))
    assert_same_table(CLEAN.schema.encode(convert(FRAME[:1])), CLEAN.table.take(slice(1)))


@pytest.mark.parametrize("convert", [pl.Series, pa.array, lambda values: pl.DataFrame({"y": values})])
def test_a_target_from_polars_or_arrow(convert):
    data = prepare(FRAME[["age"]], convert([None, *FRAME["target"].tolist()[1:]]), Roles())
    assert_array_equal(data.target.decode(data.y), FRAME["target"].to_numpy()[1:], strict=True)


@pytest.mark.parametrize("convert", [scipy.sparse.csr_matrix, scipy.sparse.coo_array, scipy.sparse.dok_array])
def test_sparse_matrices(convert):
    dense = FRAME[["age", "unit price"]].to_numpy() * FRAME[["member"]].to_numpy()
    data = prepare(convert(dense), FRAME["target"], Roles())
    assert_array_equal(data.table.numbers, dense.astype(np.float32))
    assert_same_table(data.schema.encode(convert(dense)), data.table)
    with pytest.raises(InputError, match="250,000,000 cells"):
        prepare(convert((10**5, 10**5)), None, Roles())


def test_a_remark_after_one_row_does_not_shift_the_columns(write):
    with pytest.warns(AutoMLWarning, match="one field more"):
        frame = read_table(write("age,label,income\n20,0,37,\n27,1,57,check\n31,0,40,\n"))
    assert frame["age"].tolist() == [20, 27, 31]


@pytest.mark.parametrize(
    "body", ["p,q\nr,s\nt,u\n", "1,2\n3,4\n5,6,7,8\n", "1,2,3,4\n\n" * 500 + "5\n6,7\n"], ids=range(3)
)
def test_short_rows_are_padded_aloud(write, monkeypatch, body):
    monkeypatch.setattr("automl.data.files.delimited._BLOCK_BYTES", 1)
    path = write("a,b,c,d\n" + body)
    with pytest.warns(AutoMLWarning, match="[23] short rows"):
        frame = read_table(path)
    found, expected = (f.astype(object).where(f.notna(), None) for f in (frame, pd.read_csv(path)))
    assert found.to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize("texts", [['"Great film', "dull", 'he said no"'], ["fine", '"Great film', "dull"]])
def test_stray_quotes_between_tabs_are_text(write, texts):
    path = write("text\ty\n" + "".join(f"{text}\t1\n" for text in texts))
    assert read_table(path)["text"].tolist() == texts


def test_quotes_that_enclose_values(write):
    texts = ['say "no"', "plain"]
    assert read_table(write(csv(pd.DataFrame({"a": texts, "b": 1}), sep="\t")))["a"].tolist() == texts
    assert read_table(write('a, b, c\n1, "x, y", 3\n2, z, 4\n'))["b"].tolist() == ["x, y", "z"]
    with pytest.warns(AutoMLWarning, match="looks like several rows"):
        read_table(write('text,y\n"Great film,1\nhe said no",1\ndull,0\n'))


def test_percentages_are_fractions(write):
    assert read_table(write("x;y\n12%;1\n-0,7 %;2\n100%;3\n"))["x"].tolist() == [0.12, -0.007, 1]


def test_padded_free_text_is_the_same_in_a_file_and_a_frame(write):
    frame = FRAME[["age", "target"]].assign(note=[f"  the word {n * 37 % N} again " for n in range(N)])
    path, roles = write(csv(frame)), Roles(target="target")
    expected = prepare(frame, None, roles)
    assert_same_table(prepare(path, None, roles).table, expected.table)
    assert_same_table(expected.schema.encode(path), expected.table)


@pytest.mark.parametrize("marker", ["NA", "N/A", "null", "NULL", "#N/A"])
def test_a_written_missing_category_agrees_with_a_blank(write, marker):
    path = write(csv(FRAME[["city", "target"]].replace("NA", marker)))
    for train, new in ((path, pd.read_csv(path)), (pd.read_csv(path), path)):
        data = prepare(train, None, Roles())
        assert data.warnings == ()
        assert_same_table(data.schema.encode(new), data.table)


def test_padded_codes_are_classes(write):
    text = "x,target\n" + "".join(f"{row % 7},{row % 25 + 1:02}\n" for row in range(100))
    assert prepare(write(text), None, Roles()).target.labels == tuple(f"{n:02}" for n in range(1, 26))


def test_periods_and_times_of_day(tmp_path):
    pd.DataFrame({"month": pd.PeriodIndex(["2024-03", None], freq="M")}).to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet")["month"].tolist() == [pd.Timestamp("2024-03-01"), pd.NaT]
    data = prepare(pd.DataFrame({"at": [dt.time(8, 30), dt.time(12)] * 30}), FRAME["target"], Roles())
    assert_same_table(data.schema.encode({"at": ["08:30", "12:00"]}), data.table.take(slice(2)))


def test_dotted_dates_follow_the_option(write):
    path = write("day,y\n01.02.2024,1\n03.04.2024,2\n")
    assert read_table(path)["day"].dt.month.tolist() == [2, 4]
    assert read_table(path, dayfirst=False)["day"].dt.month.tolist() == [1, 3]
    usual, asked = (prepare(file, None, Roles()) for file in (path, TableFile(path, dayfirst=False)))
    assert_same_table(asked.schema.encode(path), asked.table)
    assert_same_table(usual.schema.encode(TableFile(path, dayfirst=False)), asked.table)
