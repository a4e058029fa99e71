from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from evenhand import rec
from evenhand.errors import InputError
from evenhand.rec.data.groups import user_groups
from evenhand.rec.data.readers.vectors import read_vectors

NEWS = (
    'N1\tsports\tgolf\t"Unfinished quote opens this title\tabstract\turl\t[]\t[]\n'
    "N2\tnews\t\tCafé opens\t\t\t[]\t[]\n"
    'N3\tnews\tworld\tHe said "no"\t\t\t[]\t[]\n'
)
BEHAVIORS = (
    "1\tU1\t11/13/2019 1:00:00 PM\tN2 N1\tN3-1 N1-0\n2\tU2\t11/14/2019 12:05:00 AM\t\tN1-0 N2-1\n"
)
PLAIN = {
    "interactions.csv": "user,item,time\nann,b,2\nann,a,1\nbo,a,5\n",
    "items.csv": "item,title,category\na,First,x|y\nb,Second,\n",
    "users.csv": "user,gender\nann,F\ncy,M\n",
}
MOVIELENS_1M = {
    "movies.dat": "1::Misérables, Les (1995)::Drama|Musical\n2::Heat: Two (1994)::Crime\n",
    "ratings.dat": "1::2::5::978300760\n1::1::3::978300761\n",
    "users.dat": "1::F::1::10::48067\n2::M::56::16::70072\n",
}


def item(log, name):
    return log.items.filter(item=name).row(0, named=True)


def test_mind_is_read_with_quoting_off(write, clicks_of):
    log = rec.read_log(write({"news.tsv": NEWS, "behaviors.tsv": BEHAVIORS}))
    assert item(log, "N1")["title"] == '"Unfinished quote opens this title'
    assert item(log, "N1")["category"] == ["sports", "sports/golf"]
    assert item(log, "N3")["title"] == 'He said "no"'
    assert clicks_of(log, "U1") == ["N2", "N1", "N3"]
    assert log.impressions.known.tolist() == [2, 0]
    assert log.impressions.times[1] == datetime(2019, 11, 14, 0, 5, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n\r\n")])
def test_mind_saved_again_on_windows(write, encoding, end):
    files = {"news.tsv": NEWS, "behaviors.tsv": BEHAVIORS}
    log = rec.read_log(write({n: text.replace("\n", end) for n, text in files.items()}, encoding))
    assert item(log, "N2")["title"] == "Café opens"
    assert log.impressions.clicked.lengths.tolist() == [1, 1]


def test_a_users_table_gives_mind_an_attribute(write):
    files = {"news.tsv": NEWS, "behaviors.tsv": BEHAVIORS, "users.csv": "user,gender\nU2,F\n"}
    assert rec.read_log(write(files)).users.rows() == [("U1", None), ("U2", "F")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("3\tU3\t11/14/2019 1:00:00 PM\tN1-1", "do not have 5 fields"),
        ("3\tU3\tyesterday\t\tN1-1", "do not have a time"),
        ("3\tU3\t11/14/2019 1:00:00 PM\t\tN1-1 N2", "mark some news"),
        ("3\tU3\t11/14/2019 1:00:00 PM\tN1\t", "show no news"),
        ("2\tU3\t11/14/2019 1:00:00 PM\t\tN1-1", "repeat an earlier impression"),
    ],
)
def test_a_malformed_mind_line_is_named(write, line, message):
    with pytest.raises(InputError, match=f"{message}.*line 3"):
        rec.read_log(write({"news.tsv": NEWS, "behaviors.tsv": f"{BEHAVIORS}{line}\n"}))


def test_a_changed_mind_history_is_counted(write):
    later = "3\tU1\t11/14/2019 1:00:00 PM\tN3\tN1-1\n"
    log = rec.read_log(write({"news.tsv": NEWS, "behaviors.tsv": BEHAVIORS + later}))
    assert log.notes[0].startswith("1 impressions give a history that differs")


def test_movielens_1m_in_its_own_encoding(write, clicks_of):
    log = rec.read_log(write(MOVIELENS_1M, "latin-1"))
    assert item(log, "1")["title"] == "Misérables, Les (1995)"
    assert item(log, "1")["category"] == ["Drama", "Musical"]
    assert clicks_of(log, "1") == ["2", "1"]
    assert log.users.select("user", "gender", "age").rows() == [("1", "F", "1")]
    assert any("1 users in users.dat have no ratings" in note for note in log.notes)


def test_movielens_100k(write):
    flags = "0|0|0|1|1|1" + "|0" * 13
    files = {
        "u.item": f"1|Toy Story (1995)|01-Jan-1995||http://example.org/1|{flags}\n",
        "u.data": "7\t1\t3\t881250949\n",
        "u.user": "7|24|M|technician|85711\n",
    }
    log = rec.read_log(write(files))
    assert item(log, "1")["category"] == ["Animation", "Children's", "Comedy"]
    assert log.users.select("user", "gender", "age").rows() == [("7", "M", "24")]


@pytest.mark.parametrize("line", ["1::2::5", "1::2::5::soon", "1::2::5::9::9"])
def test_a_malformed_rating_is_named(write, line):
    with pytest.raises(InputError, match=r"ratings\.dat.*line 3"):
        rec.read_log(write(MOVIELENS_1M | {"ratings.dat": MOVIELENS_1M["ratings.dat"] + line}))


def test_plain_tables_with_attributes_for_some(write, clicks_of):
    log = rec.read_log(write(PLAIN))
    assert clicks_of(log, "ann") == ["a", "b"]
    assert log.users.rows() == [("ann", "F"), ("bo", None), ("cy", "M")]
    assert (item(log, "a")["category"], item(log, "b")["category"]) == (["x", "y"], [])


def test_an_unknown_item_is_an_error_or_a_count(write):
    folder = write(PLAIN | {"interactions.csv": PLAIN["interactions.csv"] + "bo,z,6\nann,z,7\n"})
    with pytest.raises(InputError, match=r"2 entries .* 'z'.*skip_unknown_items"):
        rec.read_log(folder)
    log = rec.read_log(folder, skip_unknown_items=True)
    assert len(log.times) == 3
    assert log.notes[0].startswith("2 entries")


def test_a_repeated_row_counts_once_and_is_stated(write, clicks_of):
    log = rec.read_log(write(PLAIN | {"interactions.csv": PLAIN["interactions.csv"] + "ann,b,2\n"}))
    assert clicks_of(log, "ann") == ["a", "b"]
    assert log.notes[0].startswith("1 clicks repeat")


def test_column_names_can_be_mapped(write, clicks_of):
    files = {
        "interactions.csv": "Reader;Story;At\nann;b;2024-05-02\nann;a;2024-05-01 09:00\n",
        "items.csv": "story,Headline\na,First\nb,Second\n",
    }
    columns = rec.Columns(user="reader", item="story", time="at", title="headline")
    assert clicks_of(rec.read_log(write(files), columns=columns), "ann") == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("interactions.csv", "user,item,time\nann,a,1\n,a,2\n", "'user' .* is missing.*row 2"),
        ("interactions.csv", "user,item,time\nann,a,1\nann,b,\n", "not a time.*row 2"),
        ("interactions.csv", "user,item,time\nann,a,01/02/2024\n", "year first"),
        ("interactions.csv", "user,item,time\nann,a,2024-02-30\n", "not a time"),
        ("interactions.csv", "user,item,time,clicked\nann,a,1,maybe\n", "not yes or no"),
        ("interactions.csv", "user,item,when\nann,a,1\n", "no column 'time'"),
        ("interactions.csv", "user,item,time,impression\nann,a,1,i\nbo,a,1,i\n", "than one user"),
        ("items.csv", "item,title\na,One\na,Other\nb,Two\n", "more than one way: 'a'"),
        ("users.csv", "user,gender\nann,F\nann,M\n", "more than one way: 'ann'"),
        ("items.parquet", "", "more than one items table"),
    ],
)
def test_bad_tables_name_the_cause(write, name, text, message):
    with pytest.raises(InputError, match=message):
        rec.read_log(write(PLAIN | {name: text}))


def test_a_folder_with_no_log_lists_what_it_has(write):
    with pytest.raises(InputError, match=r"no click log.*'clicks\.csv'"):
        rec.read_log(write({"clicks.csv": "a"}))


def test_times_with_offsets_are_compared_as_instants():
    times = ["2024-05-01T10:00:00+02:00", "2024-05-01 08:30:00Z", "2024-05-01T03:00:00.5-0600"]
    ids = ["a", "b", "c"]
    log = rec.log_from_tables(
        {"user": ["u"] * 3, "item": ids, "time": times}, {"item": ids, "title": ids}
    )
    assert log.times.tolist() == [datetime.fromisoformat(each).timestamp() for each in times]


def test_ids_match_across_types_and_containers(clicks_of):
    interactions = pd.DataFrame({"user": [1.0, 1.0], "item": [7, 8], "time": [2, 1]})
    log = rec.log_from_tables(interactions, {"item": ["7", "8", "07"], "title": ["a", "b", "c"]})
    assert clicks_of(log, "1") == ["8", "7"]
    assert log.items.height == 3


def test_spellings_of_a_group_are_one_and_unknown_is_none():
    users = pl.DataFrame({"user": list("abcdef"), "sex": ["F", "f", "F", "NA", "?", None]})
    groups = user_groups(users, "SEX")
    assert groups.names == ("F", "NA")
    assert groups.codes.tolist() == [0, 0, 0, 1, -1, -1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("glove.txt", "cat 1 2.5\ndog -1 0\n"),
        ("fasttext.vec", "2 2\ncat 1 2.5 \ndog -1 0 \n"),
        ("wide.csv", "word,v1,v2\ncat,1,2.5\ndog,-1,0\n"),
        ("moved.csv", "v10,word,v9\n2.5,cat,1\n0,dog,-1\n"),
        ("packed.csv", 'word,vector\ncat,"[1, 2.5]"\ndog,-1 0\n'),
        ("lines.jsonl", '{"word":"cat","vector":[1,2.5]}\n{"word":"dog","vector":[-1,0]}\n'),
    ],
)
def test_vectors_in_each_form(write, name, text):
    words, vectors = read_vectors(write({name: text}) / name, "word")
    assert words.to_list() == ["cat", "dog"]
    np.testing.assert_array_equal(vectors, [[1, 2.5], [-1, 0]])


@pytest.mark.parametrize("line", ["eel 1", "eel 1 x", "eel 1 nan", "eel"])
def test_a_bad_vector_is_named(write, line):
    with pytest.raises(InputError, match=r"not 2 numbers.*row 3"):
        read_vectors(write({"v.txt": f"cat 1 2\ndog 3 4\n{line}\n"}) / "v.txt", "word")


def test_impressions_with_no_click_are_counted():
    shown = {"user": ["u"] * 27, "item": ["a"] * 27, "time": range(27), "impression": range(27)}
    log = rec.log_from_tables(shown | {"clicked": [False] * 7 + [True] * 20})
    assert any("7 of the 27 impressions have no click" in note for note in log.notes)


@pytest.mark.parametrize("is_marked", [True, False])
def test_ebnerd_is_read_as_published(tmp_path, clicks_of, is_marked):
    days, ids = [datetime(2023, 5, day) for day in (1, 2, 20, 21)], pl.List(pl.Int32)
    (folder := tmp_path / "train").mkdir()
    articles = {
        "article_id": [7, 8, 9],
        "title": ["Blå", "Rød", ""],
        "category_str": ["sport", "krimi", None],
    }
    pl.DataFrame(articles).write_parquet(tmp_path / "articles.parquet")
    history = {"user_id": [5], "impression_time_fixed": [days[:2]], "article_id_fixed": [[8, 7]]}
    pl.DataFrame(history).cast({"article_id_fixed": ids}).write_parquet(folder / "history.parquet")
    behaviours = pl.DataFrame(
        {
            "impression_id": [1, 2],
            "impression_time": days[2:],
            "article_ids_inview": pl.Series([[7, 9], [8, 9]], dtype=ids),
            "article_ids_clicked": pl.Series([[9, 9], [8]], dtype=ids),
            "user_id": pl.Series([5, 5], dtype=pl.UInt32),
            "gender": pl.Series([1, None], dtype=pl.Int8),
        }
    )
    behaviours.drop([] if is_marked else "article_ids_clicked").write_parquet(
        folder / "behaviors.parquet"
    )
    log = rec.read_log(folder)
    assert clicks_of(log, "5") == ["8", "7", "9", "8"][: 4 if is_marked else 2]
    assert (log.users.rows(), log.impressions.shown.lengths.tolist()) == ([("5", "1")], [2, 2])
    with pytest.raises(InputError, match="whole bundle"):
        rec.read_log(tmp_path)
