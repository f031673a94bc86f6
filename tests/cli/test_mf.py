"""Matrix factorization against direct transcriptions of its formulas, and on real ratings."""

import json
from collections import Counter

import numpy as np
import pytest
from helpers import SHARED, load, need, report, run, table, train, write_rows


def first_factors(data, model, *flags):
    """A step too small to move anything leaves the random start."""
    train(data, model, *flags, "--epochs", 1, "--learning-rate", 1e-9)
    tensors = load(model)
    return [
        dict(zip(tensors[f"{s}_ids"], tensors[f"{s}_factors"].astype(float), strict=True)) for s in ("user", "item")
    ]


def assert_rows(tensors, name, wanted):
    ids = tensors[name.split("_")[0] + "_ids"]
    np.testing.assert_allclose(tensors[name], [wanted[key] for key in ids], atol=2e-5)


def test_plain_rule_in_file_order_is_the_textbook_loop(small, small_rows, model):
    flags = ("--rule", "plain", "--order", "file")
    p, q = first_factors(small, model, *flags)
    start = np.array([*p.values(), *q.values()])
    assert start.shape[1] == 100 and abs(start.mean()) < 0.004 and abs(start.std() - 0.1) < 0.003

    history = report("train", "mf", small, "-o", model, *flags, "--epochs", 5)["history"]
    assert len(history) == 5
    for epoch in history:
        squares = 0
        for u, i, rating in small_rows:
            e = rating - p[u] @ q[i]
            p[u], q[i] = p[u] + 2 * 0.01 * e * q[i], q[i] + 2 * 0.01 * e * p[u]
            squares += e * e
        assert epoch["train_sse"] == pytest.approx(squares, rel=1e-5)
        assert epoch["train_rmse"] == pytest.approx((squares / len(small_rows)) ** 0.5, rel=1e-5)
    tensors = load(model)
    assert_rows(tensors, "user_factors", p)
    assert_rows(tensors, "item_factors", q)
    for u, i, rating in table("predict", model, small):
        assert float(rating) == pytest.approx(p[u] @ q[i], abs=1e-4)


def test_default_rule_in_file_order_follows_its_formulas(small, small_rows, model):
    p, q = first_factors(small, model)
    assert np.std([*p.values()]) == pytest.approx(0.05 / 32**0.5, rel=0.05)
    values = [rating for _, _, rating in small_rows]
    rows = [(u, i, (rating - np.mean(values)) / np.std(values)) for u, i, rating in small_rows]
    n = Counter(key for row in rows for key in row[:2])
    b = Counter()
    for _, i, z in rows:
        b[i] += z / (n[i] + 3)
    for u, i, z in rows:
        b[u] += (z - b[i]) / (n[u] + 3)
    epochs = 6
    for t in range(epochs):
        s = {key: 0.1 * (1 - t / epochs) / (1 + 0.001 * n[key]) ** 0.5 for key in n}
        f = {key: 1 / (1 + s[key] * (0.06 + 3 / n[key])) for key in n}
        for u, i, z in rows:
            e = np.clip(z - b[u] - b[i] - p[u] @ q[i], -4, 4)
            p[u], q[i] = f[u] * p[u] + s[u] * e * q[i], f[i] * q[i] + s[i] * e * p[u]
            for key in (u, i):
                b[key] = b[key] / (1 + 0.4 * s[key] * 3 / n[key]) + 0.4 * s[key] * e
    train(small, model, "--order", "file", "--epochs", epochs)
    tensors = load(model)
    for name, wanted in {"user_factors": p, "item_factors": q, "user_biases": b, "item_biases": b}.items():
        assert_rows(tensors, name, wanted)


@pytest.mark.parametrize("rule", ["default", "plain"])
def test_the_grid_learns_as_well_as_file_order(large, model, rule):
    flags = ("--rule", rule, "-k", 16, "--epochs", 8, "--holdout", 0.1)
    grid, file = (report("train", "mf", large, "-o", model, *flags, "--order", o)["history"] for o in ("grid", "file"))
    assert grid[-1]["valid_rmse"] < min(file[-1]["valid_rmse"] + 0.015, grid[0]["valid_rmse"] - 0.1)


@pytest.mark.parametrize(
    ("name", "most"), [("ml-latest-small", 0.850), ("movietweetings-100k", 1.530), ("filmtrust", 0.790)]
)
def test_real_ratings(name, most, model):
    folder = need(SHARED / "data/ratings" / name)
    train(next(folder.glob("train.*")), model)
    assert report("eval", model, next(folder.glob("test.*")))["rmse"] <= most


def score(t, user, item):
    """Before clipping."""
    u = t["user_ids"].index(user) if user in t["user_ids"] else None
    i = t["item_ids"].index(item) if item in t["item_ids"] else None
    total = (0 if u is None else t["user_biases"][u]) + (0 if i is None else t["item_biases"][i])
    if u is not None and i is not None:
        total += t["user_factors"][u].astype(float) @ t["item_factors"][i]
    return float(t["mean"][0] + t["scale"][0] * total)


def test_predict_and_eval_follow_the_tensors(small_model, small_rows, tmp_path):
    t = load(small_model)
    rows = [*small_rows[:50], ("new", "i1", 3), ("u1", "new", 3), ("u2", "new", 3), ("new", "new", 3)]
    data = write_rows(tmp_path / "test", rows)
    wanted = np.clip([score(t, user, item) for user, item, _ in rows], *t["range"])
    done = run("predict", small_model, data, "--json")
    got = [json.loads(line) for line in done.out.splitlines()]
    assert [(row["user"], row["item"]) for row in got] == [row[:2] for row in rows]
    np.testing.assert_allclose([row["rating"] for row in got], wanted, atol=1e-5)
    assert "2 rows with an unknown user" in done.err and "3 rows with an unknown item" in done.err

    misses = wanted - [rating for _, _, rating in rows]
    metrics = report("eval", small_model, data)
    assert metrics["rmse"] == pytest.approx(np.sqrt(np.mean(misses**2)), rel=1e-5)
    assert metrics["mae"] == pytest.approx(np.mean(np.abs(misses)), rel=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "u1,i2\nu1,i2\nu3,i4\n",
        "u1 i2\nu1 i2\nu3 i4\n",
        "item,user\ni2,u1\ni2,u1\nitem,user\ni4,u3\n",
        ",0,1\n0,u1,i2\n1,u1,i2\n2,u3,i4\n",
        "id,user,item\n1,u1,i2\n2,u1,i2\n3,u3,i4\n",
        "u1,i2,\nu1,i2,NA\nu3,i4,?\n",
        "u1,i2,2024-01-01\nu1,i2,2024-01-02\nu3,i4,2024-01-03\n",
        "who,what,stars\nu1,i2,1\nu1,i2,2\nu3,i4,3\n",
    ],
)
def test_predict_answers_every_row_and_needs_no_rating(small_model, text):
    rows = table("predict", small_model, "-", stdin=text.encode())
    assert [row[:2] for row in rows] == [["u1", "i2"], ["u1", "i2"], ["u3", "i4"]]


@pytest.mark.parametrize("header", ["", "user{}item\n", "user id{}isbn\n", "reader_id{}book_id\n"])
@pytest.mark.parametrize(
    ("separator", "pairs"),
    [
        ("\t", [["1", "Apollo 13"], ["2", "Rocky 2"]]),
        ("\t", [["1", "Paris, Texas, USA"]]),
        (",", [["1", "Toy Story 2"], ["2", "Toy Story 3"]]),
        (",", [["#1", "10"], ["#2", "20"]]),
        (",", [["david", "10"], ["1", "20"]]),
    ],
)
def test_predict_reads_pairs_with_any_ids(small_model, header, separator, pairs):
    text = header.format(separator) + "".join(separator.join(pair) + "\n" for pair in pairs)
    assert [row[:2] for row in table("predict", small_model, "-", stdin=text.encode())] == pairs


@pytest.mark.parametrize("top", [1, 10, 1000])
def test_recommend_equals_a_full_sort(small_model, small, small_rows, top):
    t = load(small_model)
    seen = {row[:2] for row in small_rows}
    wanted = []
    for user in t["user_ids"]:
        ranked = sorted((item for item in t["item_ids"] if (user, item) not in seen), key=lambda i: -score(t, user, i))
        wanted += [[user, item] for item in ranked[:top]]
    got = table("recommend", small_model, small, "-n", top, "--rank-by", "rating")
    assert [row[:2] for row in got] == wanted
    np.testing.assert_allclose(
        [float(row[2]) for row in got], np.clip([score(t, *pair) for pair in wanted], *t["range"]), atol=1e-5
    )


def test_recommend_for_chosen_and_unknown_users(small_model, small):
    t = load(small_model)
    done = run("recommend", small_model, small, "--user", "u7", "--user", "nobody", "-n", 2)
    rows = [line.split("\t") for line in done.out.splitlines()]
    assert [row[0] for row in rows] == ["u7", "u7", "nobody", "nobody"]
    assert [row[1] for row in rows[2:]] == [
        t["item_ids"][i] for i in np.argsort(-t["item_counts"].astype(int), stable=True)[:2]
    ]
    assert [float(row[2]) for row in rows[2:]] == pytest.approx(np.log(np.sort(t["item_counts"])[::-1][:2]))
    assert "1 unknown user" in done.err


def test_recommend_is_the_same_on_any_threads(large, model):
    train(large, model, "--epochs", 1, "-k", 4)
    assert len({run("recommend", model, large, "-n", 2, "-j", threads).out for threads in (1, 7)}) == 1


@pytest.mark.parametrize(
    ("header", "row", "flags"),
    [
        ("movieId,title,genres\n", '{0},"{1}",a|b\r\n', ""),
        ("", "{0}::{1}::a|b\n", ""),
        ("", "{0}|{1}|1995||0|1\n", ""),
        ("", "{0} {1}\n", ""),
        ("Our films\n\nName\tYear\tID\n", "{1}\t1995\t{0}\n", ""),
        (",movie_id,title\n", '0,{0},"{1}"\n', ""),
        (",title,genres\n", '{0},"{1}",x\n', ""),
        ("Exported,2024,x\nmovieId,year,movie\n", '{0},1999,"{1}"\n', ""),
        ("# films, by id, and title\n", '{0},"{1}"\n', ""),
        ("code;year;label\n", "{0};1995;{1}\n", "--names-column label"),
        ("", "{1}~{0}\n", "--names-separator ~ --names-id-column 2"),
    ],
)
def test_names(small_model, small, tmp_path, header, row, flags):
    title = "Été {}, The".format if "{0} {1}" not in row else '"Été" {} "The End"'.format
    names = tmp_path / "names"
    names.write_text(header + "".join(row.format(f"i{n}", title(f"i{n}")) for n in range(1, 41)))
    rows = table("recommend", small_model, small, "--user", "u1", "--names", names, *flags.split())
    assert rows and all(name == title(item) for _, item, _, name in rows)


@pytest.mark.parametrize(
    ("name", "names", "title"),
    [
        ("ml-latest-small", "movies.csv", "American President, The (1995)"),
        ("movietweetings-100k", "movies.dat", "Fantômas - À l'ombre de la guillotine (1913)"),
        ("lastfm-2k", "artists.dat", '"Weird Al" Yankovic'),
    ],
)
def test_real_names(name, names, title, model):
    folder = need(SHARED / "data/ratings" / name)
    data = next(folder.glob("train.*"))
    train(data, model, "--epochs", 1, "--learning-rate", 0.001)
    rows = table("recommend", model, data, "--user", "nobody", "-n", 99999, "--names", folder / names)
    assert title in {row[3] for row in rows} and all(row[3] for row in rows)


def test_valid_reports_what_eval_does_and_changes_nothing(small, small_rows, model, tmp_path):
    valid = write_rows(tmp_path / "valid", [(user, item, 6 - rating) for user, item, rating in small_rows[:99]])
    wanted = train(small, model)
    history = report("train", "mf", small, "-o", model, "--valid", valid)["history"]
    assert model.read_bytes() == wanted
    assert history[-1]["valid_rmse"] == pytest.approx(report("eval", model, valid)["rmse"])


@pytest.mark.parametrize("order", ["grid", "file"])
def test_no_statistic_sees_the_holdout(model, tmp_path, order):
    """Each rating has an item of its own, so the items' counts show which were held out."""
    rows = [(n % 9, f"i{n}", n % 5) for n in range(600)]
    flags = ("--holdout", 0.25, "--order", order)
    wanted = train(write_rows(tmp_path / "a", rows), model, *flags)
    trained = load(model)["item_counts"]
    assert 400 < trained.sum() < 500
    held = write_rows(tmp_path / "held", [row for row, kept in zip(rows, trained, strict=True) if not kept])
    history = report("train", "mf", tmp_path / "a", "-o", model, *flags)["history"]
    assert history[-1]["valid_rmse"] == pytest.approx(report("eval", model, held)["rmse"])
    changed = [(user, item, rating if kept else 1e6) for (user, item, rating), kept in zip(rows, trained, strict=True)]
    assert train(write_rows(tmp_path / "b", changed), model, *flags) == wanted


@pytest.mark.parametrize("values", [[4], [1e-35, 2e-35, 0], [1e30, -1e30, 0], [1e6, 1e6 + 1, 1e6 + 2]])
def test_odd_scales_give_predictions_within_their_range(model, tmp_path, values):
    data = write_rows(tmp_path / "data", [(n % 2, n, value) for n, value in enumerate(values)])
    train(data, model)
    slack = 1e-6 * max(map(abs, values))
    assert all(min(values) - slack <= float(row[2]) <= max(values) + slack for row in table("predict", model, data))


@pytest.mark.parametrize("flags", [(), ("--rule", "plain"), ("--tune",)])
def test_equal_ratings_are_refused(model, flags):
    text = "".join(f"u{n % 9},i{n},1\n" for n in range(90))
    assert "--implicit" in run("train", "mf", "-", "-o", model, *flags, stdin=text.encode(), status=3).err
    assert not model.exists()


@pytest.mark.parametrize("typos", [[50], [99999], [-999, 3e38], [99] * 9, [1e3, 1e6, 1e9]])
@pytest.mark.parametrize("flags", [(), ("--holdout", 0.3), ("--order", "file")])
def test_outliers_are_skipped(small, small_rows, model, tmp_path, typos, flags):
    rated = {row[:2] for row in small_rows}
    free = [(user, item) for user, _, _ in small_rows[:1] for item in {row[1] for row in small_rows}]
    free = sorted(set(free) - rated)
    data = write_rows(tmp_path / "data", small_rows + [(*pair, typo) for pair, typo in zip(free, typos, strict=False)])
    assert len(free) >= len(typos)

    def result(data):
        done = run("train", "mf", data, "-o", model, "--json", *flags)
        return json.loads(done.out)["history"][-1] | {"seconds": 0}, table("predict", model, small), done.err

    (wanted, predictions, _), (got, found, said) = result(small), result(data)
    assert got == pytest.approx(wanted, rel=1e-3)  # They still count in the cutting of the grid.
    assert np.allclose([float(row[2]) for row in found], [float(row[2]) for row in predictions], atol=0.1)
    assert f"skipped {len(typos)} rating" in said or "--holdout" in flags


@pytest.mark.parametrize(
    "values",
    [
        [0] * 1980 + list(range(1, 21)),
        [0] * 1995 + [1] * 5,
        [round(1.02**n) for n in range(400)] + [1, 2] * 900,
        [1, 2, 3, 40],
    ],
)
def test_a_long_tail_or_a_rare_value_is_no_outlier(model, tmp_path, values):
    train(write_rows(tmp_path / "data", [(n % 50, n // 50, value) for n, value in enumerate(values)]), model)
    assert load(model)["range"].tolist() == [min(values), max(values)]


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    """About 100 ratings for each user and item."""
    path = tmp_path_factory.mktemp("data") / "dense.csv"
    run("generate", "ratings", "--users", 5000, "--items", 2000, "-n", 700_000, "--noise", 0.6, "-o", path)
    return path


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ((), (6, 0.018)),
        (("--l2", 0.06), (20, 0.06)),
        (("--l2", 0), (6, 0)),
        (("--epochs", 21), (21, 0.06)),
        (("--epochs", 2), (2, 0.018)),
        (("--learning-rate", 0.05), (13, 0.018)),
    ],
)
def test_epochs_and_penalty_follow_the_data(dense, model, flags, wanted):
    train(dense, model, "-k", 1, *flags)
    options = report("inspect", model)["options"]
    assert (options["epochs"], options["l2"]) == wanted


def test_on_dense_ratings_the_defaults_beat_those_of_small_sets(dense, model):
    words = ("train", "mf", dense, "-o", model, "--holdout", 0.1)
    own, small = (report(*words, *flags)["history"][-1]["valid_rmse"] for flags in ((), ("--l2", 0.06)))
    assert own < 0.99 * small
