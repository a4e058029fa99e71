import pytest

from evenhand.io.sources import open_source

COLUMNS = ["sex", "applied", "hired"]
HEADER = "job,sex,applied,hired\n"
A, B = "A,F,100,20\nA,M,200,50\n", "B,F,30,3\nB,M,50,9\n"


@pytest.mark.parametrize(
    "rows",
    [
        A + B + "Total,,380,82\n",
        A + B + ",Total,380,82\n",
        A + B + "All,All,380,82\n",
        A + B + ",,380,82\n",
        A + B + "Gesamt,,381,82\n",
        A + B + "Total applicants,,381,82\n",
        "Total,,380,82\n" + A + B,
        A + "A,Total,300,70\n" + B + "B,Total,80,12\nGrand Total,,380,82\n",
        A + "A Total,,300,70\n" + B + "B Total,,80,12\n",
        A + B + "Total,F,130,23\nTotal,M,250,59\nTotal,Total,380,82\n",
    ],
)
def test_totals_are_not_people(rows, save):
    source = open_source(save(HEADER + rows), COLUMNS, numbers=COLUMNS[1:], counts=COLUMNS[1:])
    assert source.eager["applied"].to_list() == [100, 200, 30, 50]
    assert "totals row" in source.notes[0]


@pytest.mark.parametrize(
    "rows",
    [
        "1,Shell,1\n2,BP,0\n3,Total,1\n4,BP,1\n",
        "1,Total,1\n2,BP,0\n3,Total,1\n",
        "1,BP,1\n2,BP,0\n3,Total,1\n4,Total,0\n",
    ],
)
def test_a_group_called_total_is_kept_and_mentioned(rows, save):
    source = open_source(save("id,firm,hired\n" + rows), ["firm", "hired"])
    assert source.eager.height == rows.count("\n")
    assert "named like a total as data" in source.notes[0]


def test_a_group_called_total_does_not_hide_the_totals_row(save):
    path = save("firm,hired\nBP,1\nTotal,1\nBP,1\nBP,0\nTotal,3\n")
    assert open_source(path, ["firm", "hired"], labels=["hired"]).eager["hired"].to_list() == [
        "1",
        "1",
        "1",
        "0",
    ]


@pytest.mark.parametrize("title", ["Total Recall", "All About Eve"])
def test_a_name_that_starts_like_a_total_is_just_a_name(title, save):
    path = save(f"item,title\n1,Heat\n2,Fargo\n3,{title}\n")
    assert open_source(path, ["item", "title"]).eager.height == 3


def test_the_word_in_another_column_is_just_a_value(save):
    source = open_source(save("id,sex,loss\n1,F,Partial\n2,M,Total\n"), ["sex"])
    assert (source.eager.height, source.notes) == (2, ())


def test_subtotals_are_found_all_through_a_long_summary(save):
    job = "job {0},F,10,2\njob {0},M,20,5\njob {0},Total,30,7\n"
    source = open_source(
        save(HEADER + "".join(map(job.format, range(1500)))),
        COLUMNS,
        numbers=COLUMNS[1:],
        counts=COLUMNS[1:],
    )
    assert source.notes == ("Left out 1,500 totals rows (first at line 4).",)


def test_a_last_person_with_a_missing_value_is_no_footnote(save):
    path = save("race,hired\nNot said,1\nAsian,0\n\nNot said,\n")
    assert open_source(path, ["race", "hired"]).eager.row(-1) == ("Not said", None)


def counts_in(path):
    source = open_source(path, COLUMNS, numbers=COLUMNS[1:], counts=COLUMNS[1:])
    return source.eager["applied"].to_list(), source.notes


@pytest.mark.parametrize("name", ["Sum", "Total", "All", "Grand total", "Gesamt"])
def test_a_valid_person_is_data_whatever_their_name(name, save):
    path = save(f"surname,person,sex,score\nAdams,1,M,0.25\nLee,2,F,0.5\n{name},3,F,0.75\n")
    assert open_source(path, ["person", "sex"], numbers=["score"]).eager.height == 3


@pytest.mark.parametrize("name", ["Razem", "合计", "Everyone"])
def test_a_sum_of_counts_is_a_total_in_any_language(name, save):
    applied, [note] = counts_in(save(f"sex,applied,hired\nF,100,20\nM,200,50\n{name},300,70\n"))
    assert (applied, note.kind) == ([100, 200], "sum_of_the_others")


@pytest.mark.parametrize(
    "rows",
    [
        "A,X,300,70\nA,F,100,20\nA,M,200,50\n",
        "A,F,100,20\nA,M,200,50\nA,X,300,71\n",
        "A,F,100,20\nB,M,200,50\nB,F,300,70\n",
        "A,F,100,20\nA,M,200,50\nA,All other,30,7\n",
    ],
)
def test_counts_that_only_resemble_a_total_are_data(rows, save):
    applied, notes = counts_in(save(HEADER + rows))
    assert (len(applied), notes) == (3, ())


def test_a_group_called_all_other_does_not_hide_the_subtotals(save):
    rows = A + "A,All other,10,1\nA,Total,310,71\n" + B + "B,Total,80,12\n"
    assert counts_in(save(HEADER + rows))[0] == [100, 200, 10, 30, 50]


def test_sums_under_people_are_a_total_in_any_language(save):
    people = "".join(f"{at},F,0.5\n" for at in range(8))
    source = open_source(save(f"id,sex,score\n{people}Razem,,4\n"), ["sex"], numbers=["score"])
    assert source.eager.height == 8
