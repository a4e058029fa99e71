import csv
import gzip

import narwhals as nw
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.errors import InputError
from evenhand.io.files import Files
from evenhand.io.formats import text
from evenhand.io.formats.reader import Wanted
from evenhand.io.sources import open_source, read_table

pytestmark = pytest.mark.usefixtures("either_way")

BODY = "1,Féminin,0.5,a\n2,NA,0.125,b\n3,01,0.25,c\n" * 30
CLEAN = "id,sex,score,note\n" + BODY
ROWS = [("Féminin", 0.5), ("NA", 0.125), ("01", 0.25)] * 30


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": quoted(CLEAN).replace(".", ","),
    "percentages": CLEAN.replace("0.5", "50%").replace("0.125", "12.5 %").replace("0.25", "25%"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("a\n", "a\r").replace("b\n", "b\r\n"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": quoted(CLEAN),
    "spaces around quotes": quoted(CLEAN).replace('","', '" , "'),
    "spaces around numbers": CLEAN.replace("0.5", " 0.5 "),
    "header case and spaces": "ID, Sex ,SCORE ,note\n" + BODY,
    "blank rows": CLEAN.replace("a\n", "a\n\n,,,\n  \n , ,,\n"),
    "titles": "Hiring; by sex, 2024\n\nExported,today\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "total": CLEAN + "Total,,26.25,\n",
    "short total and footnote": CLEAN + "TOTAL:,90\nSource: payroll\n",
    "footnote": CLEAN + "\n(90 rows affected)\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "joined exports": CLEAN.replace("a\n", "a\nid,sex,score,note\n", 1),
    "delimiter after rows": "id,sex,score,note\n" + BODY.replace("\n", ",\n"),
    "delimiter after header": "id,sex,score,note,\n" + BODY,
    "inch marks": CLEAN.replace(",a", ",5'11\" tall").replace(",b", ',"Hi" she said'),
    "line breaks in cells": CLEAN.replace(",a", ',"a,\n""b""\r\nc"'),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(way, save, read):
    assert read(save(SAVED[way])) == ROWS


def test_cells_stay_as_typed_and_empty_is_null(save, read):
    path = save('sex,score\nNone,1\n f ,2\n,3\n"",4\n1.0,5\n')
    assert [sex for sex, _ in read(path)] == ["None", " f ", None, None, "1.0"]


def test_a_first_accent_far_into_the_file_decides_the_encoding(save, read):
    path = save(("sex,score\n" + "F,1\n" * 500 + "España,2\n").encode("cp1252"))
    assert read(path)[-1] == ("España", 2)


def test_notes_say_what_was_left_out(save):
    source = open_source(save(f"Report\n{CLEAN}\n\nTotal,,1,\n"), ["sex"])
    source.collect(source.frame)
    assert source.notes == (
        "Left out 1 title row (line 1).",
        "Left out 2 blank rows (first at line 93).",
        "Left out 1 totals row (line 95).",
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("4,F,0,5,x\n", "line 92 of .* has 5 cells, where the table has 4"),
        ("4,F,0.5\n", "line 92 of .* has 3 cells"),
        ("4,F,0,5,x\n5,F,1\n", "line 92 of .* has 5 cells"),
        ('4,F,1,"x\ny"\n5\n', "line 94 of .* has 1 cell,"),
        ('4,"F,0.5,x\n', "Line 92 of .* quotation mark"),
        ('4,"F,0.5,x\n5,"M",1,x\n', "Line 92 of .* quotation mark"),
    ],
)
@pytest.mark.parametrize("after", ["", BODY], ids=["last", "inside"])
def test_a_broken_row_is_refused_with_its_line(rows, message, after, save, read):
    with pytest.raises(InputError, match=message):
        read(save(CLEAN + rows + after))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        (bytes(range(256)) * 9, "is not text"),
        (b"PK\3\4 not really", "zip archive"),
        (b"PAR1 not really", "damaged"),
        (b"<html><table>", "HTML"),
        (b"sex,scroe\nF,1\n", "no column 'score' .* Did you mean 'scroe'. .*'sex', 'scroe'"),
        (b"gender;points\nF;0,5\nM;0,7\n", "The columns are: 'gender', 'points'"),
        (b"sex,score,score\nF,1,2\n", "2 columns named 'score'"),
    ],
)
def test_an_unusable_file_names_the_cause(content, message, save, read):
    with pytest.raises(InputError, match=message):
        read(save(content))


def test_an_exact_spelling_wins_over_a_similar_one(save, read):
    assert read(save("Sex,sex,score\nx,F,1\n")) == [("F", 1)]


def test_a_header_alone_is_a_table_of_no_rows(save, read):
    assert read(save("sex,score")) == []


def test_locate_counts_lines_as_an_editor_does(save):
    path = save(f'Title\n\n{CLEAN}4,F,1,"two\nlines"\n\n5,F,abc,x\n')
    source = open_source(path, ["sex"], numbers=["score"])
    assert source.locate("score", nw.col("score") > 1) == "first at line 97 ('abc')"
    assert source.locate("score", nw.col("score") < 0) == ""


def test_read_table_keeps_every_column_as_text(save):
    table = read_table(save("Export\n\n;ID;x;x;\n0;01;0,5;a;\n1;02;1,5;b;\n"), required=["id"])
    assert table.columns == ["column_1", "id", "x", "x_4"]
    assert table.row(0) == ("0", "01", "0,5", "a")


CELLS = st.text('ab ,"\n\ré', max_size=5)


@given(
    st.lists(st.lists(CELLS, min_size=2, max_size=2), max_size=40), st.sampled_from([25, 60, 9999])
)
def test_whatever_the_csv_module_writes_reads_back_with_its_lines(tmp_path_factory, cells, size):
    path = tmp_path_factory.mktemp("written") / "rows.csv"
    rows = [[first, f"id{at}", str(at), last] for at, (first, last) in enumerate(cells)]
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([["first", "id", "score", "last"], *rows])
    with path.open(newline="", encoding="utf-8") as file:
        reader = csv.reader(file)
        next_lines = [reader.line_num + 1 for _ in reader]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_BYTES", size)
        assert read_table(path, required=["id", "score"]).fill_null("").rows() == list(
            map(tuple, rows)
        )
        pieces = list(Files(path, Wanted(["id", "score"], ["score"])).pieces())
    assert [line for piece in pieces for line in piece.batch.lines] == next_lines[:-1]


def test_a_stray_quotation_mark_cannot_swallow_other_people(save, read):
    rows = '1\tM\t0.9\t"Great fit\n2\tF\t0.8\tok\n3\tM\t0.2\t6\'2"\n4\tF\t0.2\tok\n'
    path = save("id\tsex\tscore\tnote\n" + rows)
    with pytest.raises(InputError, match=r"Line 2 of .* quotation mark"):
        read(path)


def test_prose_over_several_lines_is_one_cell_whatever_its_commas(save, read):
    assert read(save(CLEAN.replace(",a", ',"Good:\nquick, kind, able, keen"'))) == ROWS
