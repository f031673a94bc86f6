"""Reading counts, and alternating least squares against exact solutions and on real plays."""

import random

import numpy as np
import pytest
from helpers import load, report, run, table, train, write_rows
from recommending import real, solve_counts

PAIRS = "ann,tea\nbob,pie\nann,pie\nann,tea\n"
COUNTS = "ann,tea,2\nbob,pie,1\nann,pie,1\n"


def digest(text, *flags):
    return report("inspect", "--implicit", "-", *flags, stdin=text.encode())["digest"]


def with_column(header, *cells):
    return header + "".join(f"{pair},{cell}\n" for pair, cell in zip(PAIRS.split(), cells * 4, strict=False))


@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        PAIRS.replace(",", "\t"),
        PAIRS.replace(",", " "),
        "user,item\n" + PAIRS + "user,item\n",
        "listener_id,song_id\n" + PAIRS,
        "session,page\n" + PAIRS,
        with_column("username,artist,event\n", "play"),
        with_column("", "1700000000"),
        with_column("", "20240131", "19991231"),
        with_column("", "2024-01-01 10:00:00"),
        with_column("", "click", "view"),
        with_column("user,item,timestamp\n", "17"),
        with_column("user,item,session_id\n", "17"),
        with_column("user,item,price,qty\n", "9.5,1"),
        with_column("user,item,price\n", "900", "1", "0"),
        with_column("user,item,store\n", "17"),
        with_column("user,item,zip\n", "10115"),
        with_column("user,item,discount,account\n", "5,7"),
        with_column("user,item,purchases_date\n", "17"),
        with_column("user,item,review_count,qty\n", "17,1"),
        "user,item,zip,play_count\nann,tea,7,2\nbob,pie,7,1\nann,pie,7,1\n",
        "user,item,nViews\n" + COUNTS,
        ",0,1,2\n" + "".join(f"{n},{row}\n" for n, row in enumerate(COUNTS.split())),
        with_column("who,what,weight\n", "1.5", "1", "1", "0.5"),
        "day,item,user\n3,tea,ann\n4,pie,bob\n5,pie,ann\n6,tea,ann\n",
        "plays,item,user\n2,tea,ann\n1,pie,bob\n1,pie,ann\n",
        "ann,tea,5\nbob,pie,1\nann,pie,1\nann,tea,-3\nbob,pie,\n",
        "ann,tea,-1\nbob,pie,1\nann,pie,1\nann,tea,3\n",
    ],
)
def test_counts_as_people_save_them(text):
    assert digest(text) == digest(COUNTS)


def test_the_count_column_can_be_chosen_or_ignored():
    assert digest(with_column("user,item,rating\n", "5"), "--rating-column", "none") == digest(COUNTS)
    text = with_column("user,item,clicks,views\n", "7,1")
    assert "--rating-column" in run("inspect", "--implicit", "-", stdin=text.encode(), status=3).err
    assert digest(text, "--rating-column", "views") == digest(text, "--rating-column", 4) == digest(COUNTS)
    assert ":4: " in run("inspect", "--implicit", "-", stdin=(COUNTS + "bob,tea,many\n").encode(), status=3).err


def test_a_count_that_few_rows_have_is_refused():
    text = b"a,x\nb,y\nc,x,3\nd,y\n"
    assert "only some rows have a value in column 3" in run("inspect", "--implicit", "-", stdin=text, status=3).err


def test_a_doubtful_third_column_is_named(model):
    times, words = with_column("", "1700000000").encode(), with_column("", "click").encode()
    assert "each row counts 1" in run("inspect", "--implicit", "-", stdin=times).err
    assert "column 3 does not look" in run("inspect", "--implicit", "-", "-q", stdin=words).err
    assert not run("inspect", "--implicit", "-", "-q", "--rating-column", "none", stdin=words).err
    assert "--implicit" in run("train", "mf", "-", "-o", model, stdin=times, status=3).err


def test_an_implicit_model_is_not_measured_on_lists_of_what_users_have(small, model):
    train(small, model, "--implicit", "--epochs", 1)
    assert "--seen" in run("eval", model, small, status=2).err
    assert report("eval", model, small, "--include-seen")["ndcg"] > 0


def test_large_totals_do_not_stall():
    assert report("inspect", "--implicit", "-", stdin=b"a,b,16777216\n" + b"a,b,1\n" * 4)["sum"] == 2**24 + 4


@pytest.mark.parametrize("flags", [(), ("--holdout", 0.5, "--seed", 1)])
def test_refunds_are_dropped_and_counted(model, tmp_path, flags):
    data = tmp_path / "orders.csv"
    kept = "".join(f"u{n % 3},i{n % 7},1\n" for n in range(12))
    data.write_text("cat,jam,0.1\ncat,jam,0.6\ncat,jam,-0.7\n" + kept + "u0,jam,0\ndan,i1,-1\n")
    assert "dropped 3 pairs" in run("train", "mf", data, "--implicit", "-o", model, *flags).err
    done = run("recommend", model, data)
    assert "jam" not in done.out and "cat\t" in done.out and "unknown users" in done.err
    assert "positive" in run("train", "mf", "-", "--implicit", "-o", model, stdin=b"a,b,1\na,b,-1\n", status=3).err


@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        "user,item\n" + PAIRS,
        with_column("user,item,timestamp\n", "17"),
        with_column("", "2024-01-01"),
        with_column("user,item,event\n", "click"),
        "date,item,user\n2024-01-01,tea,ann\n",
    ],
)
def test_no_rating_column_suggests_implicit(model, text):
    assert "--implicit" in run("train", "mf", "-", "-o", model, stdin=text.encode(), status=3).err


@pytest.mark.parametrize("flags", ["--alpha 2", "--implicit --rule plain", "--implicit --learning-rate 1"])
def test_flags_of_the_other_method_are_refused(small, model, flags):
    assert flags.split()[-2] in run("train", "mf", small, "-o", model, *flags.split(), status=2).err


def matrix(tensors, rows):
    counts = np.zeros((len(tensors["user_ids"]), len(tensors["item_ids"])))
    for user, item, value in rows:
        counts[tensors["user_ids"].index(user), tensors["item_ids"].index(item)] += value
    return counts


def test_an_epoch_solves_both_sides(small, small_rows, model):
    """With three factors, three steps of conjugate gradients are exact."""
    flags = ("--implicit", "-k", 3, "--alpha", 2, "--l2", 5)
    train(small, model, *flags, "--epochs", 1)
    first = load(model)
    train(small, model, *flags, "--epochs", 2)
    second, counts = load(model), matrix(first, small_rows)
    users = np.array([solve_counts(first["item_factors"], row, 2, 5) for row in counts])
    np.testing.assert_allclose(second["user_factors"], users, atol=2e-3)
    np.testing.assert_allclose(second["item_factors"], [solve_counts(users, row, 2, 5) for row in counts.T], atol=2e-3)


@pytest.mark.parametrize("factors", [20, 64, 100])
def test_the_loss_is_the_objective_and_falls(small, small_rows, model, factors):
    words = ("train", "mf", small, "-o", model, "--implicit", "-k", factors, "--alpha", 3, "--l2", 8, "--epochs", 6)
    losses = [step["train_loss"] for step in report(*words)["history"]]
    t = load(model)
    p, q, counts = t["user_factors"].astype(float), t["item_factors"].astype(float), matrix(t, small_rows)
    objective = ((1 + 3 * np.log1p(counts)) * ((counts > 0) - p @ q.T) ** 2).sum() + 8 * ((p**2).sum() + (q**2).sum())
    assert losses[-1] == pytest.approx(objective / len(small_rows), rel=1e-4) and losses == sorted(losses)[::-1]
    user, item, score = table("predict", model, small)[0]
    assert float(score) == pytest.approx(p[t["user_ids"].index(user)] @ q[t["item_ids"].index(item)], abs=1e-5)


def test_the_default_penalty_suits_tiny_data(model, tmp_path):
    rng = random.Random(1)
    rows = [(user, user % 2 * 10 + item, 1) for user in range(30) for item in rng.sample(range(10), 5)]
    data = write_rows(tmp_path / "data", rows)
    train(data, model, "--implicit")
    assert all(int(item) // 10 == int(user) % 2 for user, item, _ in table("recommend", model, data, "-n", 2))
    assert "lower --l2" in run("train", "mf", data, "-o", model, "--implicit", "--l2", 1000).err


@pytest.mark.parametrize("flags", [(), ("--l2", 0), ("--alpha", 0)])
@pytest.mark.parametrize("values", [[1], [3e38, 3e38, 1], [1e-30, 1e-30]])
def test_odd_counts_give_finite_scores(model, tmp_path, values, flags):
    data = write_rows(tmp_path / "data", [(n % 2, n // 2, value) for n, value in enumerate(values * 2)] * 2)
    train(data, model, "--implicit", *flags)
    assert all(np.isfinite(float(row[2])) for row in table("predict", model, data))


def test_validation_reports_what_eval_does(small_rows, model, tmp_path):
    data, valid = write_rows(tmp_path / "a", small_rows[:900]), write_rows(tmp_path / "b", small_rows[900:])
    wanted = train(data, model, "--implicit", "--epochs", 3)
    history = report("train", "mf", data, "-o", model, "--implicit", "--epochs", 3, "--valid", valid)["history"]
    assert model.read_bytes() == wanted
    assert history[-1]["valid_ndcg"] == pytest.approx(report("eval", model, valid, "--seen", data)["ndcg"])


def test_no_statistic_sees_the_holdout(model, tmp_path):
    """Each pair has an item of its own, so the items' counts show which were held out."""
    rows = [(n % 9, f"i{n}", 1 + n % 5) for n in range(600)]
    flags = ("--implicit", "--holdout", 0.25, "--epochs", 2)
    wanted = train(write_rows(tmp_path / "a", rows), model, *flags)
    changed = [(*row[:2], row[2] if kept else 1e6) for row, kept in zip(rows, load(model)["item_counts"], strict=True)]
    assert changed != rows and train(write_rows(tmp_path / "b", changed), model, *flags) == wanted


@pytest.mark.release_build
def test_real_plays(model):
    data, test = real("lastfm-2k")
    train(data, model, "--implicit")
    metrics = report("eval", model, test, "--seen", data)
    assert metrics["ndcg"] >= 0.250 and "rmse" not in metrics
    assert (round(metrics["popular_ndcg"], 3), round(metrics["popular_recall"], 3)) == (0.084, 0.069)
