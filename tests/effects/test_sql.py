import random

import pytest

from shellguard.analysis.effects.sql import UNSEEN, read_sql


@pytest.mark.parametrize(
    ("dialect", "text", "change"),
    [
        ("postgres", "/* a */ CREATE UNIQUE INDEX i ON t (a)", "CREATE INDEX"),
        ("postgres", "with a as (update t set b = 1 returning b) select * from a", "UPDATE"),
        ("postgres", "with a as (select 1) insert into t table a", "INSERT"),
        ("postgres", "select * into backup from t", "SELECT INTO"),
        ("postgres", "select pg_terminate_backend(7)", "a call of pg_terminate_backend()"),
        ("postgres", "explain analyze delete from t", "DELETE"),
        ("postgres", r"select 'a\'; drop table t", "DROP TABLE"),
        ("postgres", r"\copy t from rows.csv", "COPY FROM"),
        ("postgres", r"\i seed.sql", UNSEEN),
        ("postgres", r"select 'drop table ' || name from old \gexec", UNSEEN),
        ("postgres", "begin; delete from t; commit; rollback", "DELETE"),
        ("mysql", "/*!50001 drop view v */", "DROP VIEW"),
        ("mysql", "select 1--1; delete from t", "DELETE"),
        ("mysql", "set global max_connections = 9", "a change of server settings"),
        ("mssql", "select 1\nGO\ntruncate table t", "TRUNCATE TABLE"),
        ("postgres", "select $q$; drop table t$q$, \"delete\", E'\\'; drop table t'", None),
        ("postgres", "select * from t for update skip locked", None),
        ("postgres", "explain delete from t", None),
        ("postgres", "explain analyze select 1", None),
        ("postgres", r"\copy (select * from t) to rows.csv", None),
        ("postgres", "begin; delete from t; rollback;", None),
        ("postgres", "set search_path = shop; \\d+ orders", None),
        ("mysql", "select replace(a, 'b', 'c'), truncate(d, 1) into @a from t # ; drop table t", None),
        ("mysql", r'show create table t\G select "a\"; drop table t"', None),
        ("other", "", None),
    ],
)
def test_change(dialect, text, change):
    assert read_sql(text, dialect).change == change


def test_a_change_counts_exactly_when_it_is_outside_strings_and_comments():
    generator = random.Random(1)
    hidden = ["select '{}';", "-- {}\n", "/* {} */", "select $a${}$a$;", 'select 1 as "{}";']
    for _ in range(200):
        parts = [form.format("; drop table t;") for form in generator.choices(hidden, k=4)]
        assert read_sql("".join(parts), "postgres").change is None
        parts.insert(generator.randrange(5), "truncate t;")
        assert read_sql("".join(parts), "postgres").change == "TRUNCATE"
