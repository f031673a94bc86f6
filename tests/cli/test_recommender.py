"""The recommender: its weights, its validation, its lists, and the same bytes however it is trained."""

import json
from collections import Counter

import numpy as np
import pytest
from cpus import SCALAR, each_kernel_set, running
from helpers import SHARED, load, need, peak_megabytes, report, run, start, table, train_kind
from jobs import assert_as_plain
from logs import FIXED, START, UNTIMED, counts_of, make_log, plain_weights, relative_logs, save, stored
from recommending import by_user, lists_of, ranking_metrics
from test_model_file import poke, rewritten

ROWS = make_log()


def train(data, model, *flags, **options):
    return train_kind("recommender", data, model, *flags, **options)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return save(tmp_path_factory.mktemp("log") / "log.csv", ROWS)


@pytest.fixture(scope="module")
def shop(log):
    train(log, log.with_suffix(".rowfit"), "--recency", 0.5, "--popular-blend", 0.3, "--trend", 0.5)
    return log.with_suffix(".rowfit")


@pytest.mark.parametrize(("neighbors", "blend"), [(400, 0), (15, 0), (15, 0.3), (400, 1)])
def test_the_weights_are_those_of_a_plain_loop(log, model, neighbors, blend):
    train(log, model, *UNTIMED, "--neighbors", neighbors, "--rp3-blend", blend)
    items, weights, _ = stored(model)
    ease, rp3 = plain_weights(counts_of(ROWS, items)[1], neighbors)
    wanted = (1 - blend) * ease + blend * rp3
    assert (wanted > 0).sum(1).max() <= 2 * neighbors  # So no row was pruned.
    # Neighbours that tie exactly may change places by rounding, which the sweeps leave a trace of.
    assert np.allclose(weights, wanted, rtol=1e-4, atol=1e-4) and np.median(abs(weights - wanted)[wanted > 0]) < 1e-7


def test_the_weights_of_als_are_those_that_its_factors_imply(log, model):
    train_kind("mf", log, model, "--implicit", "-k", 64, "--epochs", 8)
    factors = load(model)["item_factors"].astype(float)
    gram = factors.T @ factors
    train(log, model, *UNTIMED, "--als-blend", 1)
    items, weights, _ = stored(model)
    ease, rp3 = plain_weights(counts_of(ROWS, items)[1], 400)
    wanted = np.maximum(factors @ np.linalg.inv(gram + 0.1 * gram.trace() / 64 * np.eye(64)) @ factors.T, 0) * (rp3 > 0)
    assert np.allclose(weights, wanted * ease.sum() / wanted.sum(), rtol=1e-3, atol=1e-6)


def test_a_sample_of_popular_items_users_gives_nearly_the_same_weights(model, tmp_path):
    rows = make_log(users=8000, items=60, events=60_000)
    train(save(tmp_path / "log.csv", rows), model, *UNTIMED)
    items, weights, _ = stored(model)
    wanted, _ = plain_weights(counts_of(rows, items)[1], 400)
    assert 1e-3 < np.linalg.norm(weights - wanted) / np.linalg.norm(wanted) < 0.25


def plain_scores(model, rows):
    items, weights, tensors = stored(model)
    users, counts = counts_of(rows, items)
    history = np.zeros_like(counts)
    for user, own in by_user(rows).items():
        recency = np.arange(len(own), 0, -1) ** -0.5
        history[users.index(user), [items.index(item) for item in own]] = recency / recency.mean()
    history *= np.exp(0.25 * relative_logs(counts))
    return users, items, history, history @ weights * tensors["item_scales"] + tensors["item_priors"]


def test_lists_are_the_best_scores_for_new_users_too(shop, tmp_path):
    rows = [(f"new {user}", item, time) for user, item, time in make_log(users=20, events=200, seed=1)]
    users, items, history, scores = plain_scores(shop, rows)
    listed = by_user(table("recommend", shop, save(tmp_path / "new.csv", rows[::-1]), "-n", 7))
    for number, user in enumerate(users):
        own = np.where(history[number] > 0, -np.inf, scores[number])
        assert list(listed[user]) == [items[item] for item in np.argsort(-own)[:7]]
        assert np.allclose([*map(float, listed[user].values())], np.sort(own)[::-1][:7], rtol=1e-4)


def test_scales_and_priors(model, log):
    train(log, model, *UNTIMED, "--popularity", -0.2, "--trend", 0.5, "--popular-blend", 3)
    items, _, tensors = stored(model)
    firsts = list({row[:2]: None for row in ROWS})
    users, recent = (
        np.array([Counter(i for _, i in own)[item] for item in items])
        for own in (firsts, firsts[-(len(firsts) // 20 + 1) :])
    )
    logs = -0.2 * np.log(users) + 0.5 * np.log((recent + 1) / (users + 10))
    assert np.allclose(tensors["item_scales"], np.exp(logs - np.average(logs, weights=users)), rtol=1e-5)
    assert np.allclose(tensors["item_priors"], 3 * tensors["item_scales"] * users / 300, rtol=1e-5)


def test_reasons_are_the_greatest_terms(shop, log):
    users, items, history, _ = plain_scores(shop, ROWS)
    weights = stored(shop)[1]
    lines = run("recommend", shop, log, "--user", "u7", "--explain", "--json").out.splitlines()
    assert len(lines) == 10
    for line in map(json.loads, lines):
        terms = history[users.index("u7")] * weights[:, items.index(line["item"])]
        assert [line[f"because_{place}"] for place in (1, 2, 3)] == [items[item] for item in np.argsort(-terms)[:3]]


def test_similar_items_by_id_and_by_title(shop, tmp_path):
    names = save(tmp_path / "names.csv", [(f"i{item}", f"Film {item} (1995)") for item in range(120)], "item,title")
    found = table("similar", shop, "--item", "i7", "--names", names, "-n", 5)
    assert [int(row[1][1:]) % 6 for row in found] == [1] * 5 and "i7" not in [row[1] for row in found]
    for title in ("Film 7 (1995)", "film 7"):
        assert table("similar", shop, "--item", title, "--names", names, "-n", 5) == found
    assert "Film 1" in run("similar", shop, "--item", "Film", "--names", names, status=3).err


def test_a_title_with_its_words_in_another_order(shop, tmp_path):
    titles = ["Making The Matrix (2001)", "Matrix, The (1999)", "Matrix Reloaded, The (2003)", "The Matrix Revisited"]
    titles += ["Dog Bites Man (1990)", "Man Bites Dog (1992)", "C++", "Misérables, Les (Wretched, The) (1995)"]
    names = tmp_path / "names.tsv"
    names.write_text("item\ttitle\n" + "".join(f"i{item}\t{title}\n" for item, title in enumerate(titles)))
    wanted = {"The Matrix": 1, "the matrix (1999)": 1, "The Matrix Reloaded": 2, "Man Bites Dog": 5}
    for title, item in (wanted | {"Les Misérables": 7}).items():
        assert table("similar", shop, "--item", title, "--names", names, "-n", 1)[0][0] == f"i{item}"
    assert "fits 2 items" in run("similar", shop, "--item", "Bites Dog Man", "--names", names, status=3).err
    for title in ("The The Matrix", "The Matrix (2003)", "Reloaded Matrix", "C#", "  "):
        assert "no item has" in run("similar", shop, "--item", title, "--names", names, status=3).err


def test_the_chosen_flags_give_the_same_file(log, model):
    done = run("train", "recommender", log, "-o", model, "--json")
    facts, chosen = json.loads(done.out), model.read_bytes()
    assert "validated on the latest events" in done.err
    assert facts["history"][-1]["valid_ndcg"] > 2 * facts["history"][-1]["popular_ndcg"]
    assert train(log, model, *facts["tuned"].split()) == chosen


def test_validation_holds_out_what_the_log_allows(model, tmp_path):
    def said(rows, header):
        return run("train", "recommender", save(tmp_path / "log.csv", rows, header), "-o", model).err

    assert "a random part" in said([row[:2] for row in ROWS], "user,item")
    sessions = [(user, item, START + 10**6 * int(user[1:]) + (time - START) // 600) for user, item, time in ROWS]
    assert "each user's latest" in said(sessions, "user,item,time")
    assert "too few users to validate" in said(ROWS[:40], "user,item,time")


def test_repeats_in_the_held_out_time_do_not_flatter_validation(model, tmp_path):
    """Each user's last visit repeats one old item many times, and adds its twin."""
    rng = np.random.default_rng(0)
    owned = {user: rng.choice(100, 10, replace=False) for user in range(600)}
    rows = [
        (user, f"{kind}{item}", START)
        for user, own in owned.items()
        for item in own
        for kind in "ab"[: 1 + (user >= 300)]
    ]
    later = [(user, f"b{owned[user][0]}", START + 9) for user in range(300)]
    repeats = [(user, f"a{owned[user][0]}", START + 9) for user in range(300)] * 20

    def ndcg(rows):
        facts = report("train", "recommender", save(tmp_path / "log.csv", rows), "-o", model, "--holdout", 0.02)
        return facts["history"][-1]["valid_ndcg"]

    assert ndcg(rows + later + repeats) < 1.1 * ndcg(rows + later) < 0.7


def test_a_trend_is_found_and_beats_the_past(model, tmp_path):
    """Each item is in season for a while."""
    rng = np.random.default_rng(0)
    rows = [(rng.integers(300), int(row / 100 + rng.normal() * 8), START + row) for row in range(10_000)]
    past, later = save(tmp_path / "past.csv", rows[:9700]), save(tmp_path / "later.csv", rows[9700:])
    train(past, model)
    found = report("eval", model, later, "--seen", past)
    assert report("inspect", model)["options"]["trend"] >= 0.5
    assert min(found["ndcg"], found["recent_ndcg"]) > 3 * found["popular_ndcg"]


def test_choices_by_popularity_alone_get_the_popular_items(model, tmp_path):
    data = tmp_path / "ratings.tsv"
    run("generate", "ratings", "--users", 2000, "--items", 300, "-n", 60_000, "-o", data)
    rows = [line.split("\t") for line in data.read_text().splitlines()]
    seen, test = (
        save(tmp_path / name, [row for i, row in enumerate(rows) if (i % 9 > 0) == (name == "a")], "") for name in "ab"
    )
    train(seen, model)
    found = report("eval", model, test, "--seen", seen, "-n", 20)
    assert found["ndcg"] >= 0.99 * found["popular_ndcg"]


def test_too_few_shared_items_give_popular_ones_and_a_reason(model, tmp_path):
    data = save(tmp_path / "log.csv", [(f"u{row}", f"i{int(row**0.5)}") for row in range(100)], "user,item")
    assert "only 0 of 100 users have two items" in run("train", "recommender", data, "-o", model).err
    assert [row[1] for row in table("recommend", model, data, "--user", "u70", "-n", 3)] == ["i9", "i7", "i6"]


@pytest.mark.parametrize("include_seen", [False, True])
def test_evaluation(model, tmp_path, include_seen):
    past, later = ROWS[:4500], ROWS[4500:]
    seen, test, flags = (
        save(tmp_path / "past.csv", past),
        save(tmp_path / "later.csv", later),
        ["--include-seen"] * include_seen,
    )
    train(seen, model)
    had, pairs = by_user(past), {row[:2] for row in later}
    repeats = {(user, item) for user, item in pairs if item in had[user]}
    wanted = by_user((*pair, 1) for pair in (pairs if include_seen else pairs - repeats))
    lists = {user: own for user, own in lists_of(table("recommend", model, seen, *flags)).items() if user in wanted}
    found = report("eval", model, test, "--seen", seen, *flags)
    assert (found["repeats"], found["users"]) == (len(repeats), len(wanted))
    assert np.allclose((found["ndcg"], found["recall"]), ranking_metrics(lists, wanted, 10))
    assert found["coverage"] == pytest.approx(len(set().union(*lists.values())) / 120)

    firsts = list({row[:2]: None for row in past})
    recent, users = (Counter(item for _, item in own) for own in (firsts[-(len(firsts) // 20 + 1) :], firsts))
    order = sorted(users, key=lambda item: (-recent[item], -users[item]))
    lists = {user: [item for item in order if include_seen or item not in had[user]][:10] for user in wanted}
    assert np.allclose((found["recent_ndcg"], found["recent_recall"]), ranking_metrics(lists, wanted, 10))


def test_a_very_low_rating_speaks_for_nothing(model, tmp_path):
    rows = [(user, item, 5 - row % 3, time) for row, (user, item, time) in enumerate(ROWS)]
    train(save(tmp_path / "log.csv", rows, "user,item,rating,time"), model, *FIXED)
    asked = save(tmp_path / "new.csv", [("fan", "i50", 5), ("foe", "i50", 1)], "user,item,rating")
    lists = lists_of(table("recommend", model, asked, "-n", 6))
    assert [len({int(item[1:]) % 6 for item in lists[user]}) > 3 for user in ("fan", "foe")] == [False, True]


def test_buying_again(shop, tmp_path):
    rows = [("ann", "i100", START)] * 9 + [("ann", "i0", START), ("ann", "i1", START)]
    assert table("recommend", shop, save(tmp_path / "ann.csv", rows), "--include-seen")[0][1] == "i100"


def test_what_does_not_apply_is_refused(shop, log, model, tmp_path):
    assert "use recommend" in run("predict", shop, log, status=2).err
    assert "--seen" in run("eval", shop, log, status=2).err
    assert "--filter-only does not apply" in run("recommend", shop, log, "--filter-only", status=2).err
    pairs = save(tmp_path / "pairs.csv", [row[:2] for row in ROWS], "user,item")
    assert "--trend needs times" in run("train", "recommender", pairs, "-o", model, "--trend", 1, status=2).err


@pytest.mark.parametrize(
    "change",
    [
        poke("weight_items", "<I", 120),
        poke("weight_starts", "<Q", 9),
        poke("weights", "<f", -1),
        poke("item_scales", "<f", np.nan),
    ],
)
def test_an_inconsistent_model_is_refused(shop, model, change):
    model.write_bytes(rewritten(shop, change))
    assert "inconsistent" in run("inspect", model, status=3).err


@pytest.mark.release_build
@pytest.mark.parametrize("heavy", ["user", "item"])
def test_a_million_events_of_one_id_stay_linear(model, tmp_path, heavy):
    """Were they quadratic, this would take hours."""
    many = [("crawler", f"x{row}", START) if heavy == "user" else (f"x{row}", "i0", START) for row in range(10**6)]
    data = save(tmp_path / "log.csv", ROWS + many)
    assert peak_megabytes("train", "recommender", data, "-o", model, "-j", 2) < 400
    assert len(table("recommend", model, data, "--user", many[0][0], "--user", "u1")) == 20


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    rows = make_log(users=3000, items=600, events=40_000)
    rows = [(user, item, 1 + (time // 600 + int(item[1:]) % 3 * 9) % 17 % 5, time) for user, item, time in rows]
    return save(tmp_path_factory.mktemp("rated") / "rated.csv", rows, "user,item,rating,time")


def test_threads(rated, model):
    assert len({train(rated, model, "--neighbors", 40, "-j", threads) for threads in (1, 2, 7)}) == 1


@each_kernel_set
def test_kernel_sets(log, model, kernels):
    assert train(log, model, "--neighbors", 30, **running(kernels)[1]) == train(log, model, "--neighbors", 30, **SCALAR)


def test_processes(mpi, log, model):
    assert_as_plain(mpi, (2, 3), model, "recommender", log, "--neighbors", 30)


def test_processes_on_ratings_with_revisions(mpich, rated, model):
    assert_as_plain(mpich, (3,), model, "recommender", rated, "--neighbors", 20)


def test_processes_agree_on_the_order_of_dates_that_only_one_shows(mpich, model, tmp_path):
    rows = [(user, item, f"{1 + row // 420}/{1 + row % 2}/2024") for row, (user, item, _) in enumerate(ROWS)]
    data = save(tmp_path / "log.csv", [*rows, ("u1", "i1", "13/2/2024")])
    assert_as_plain(mpich, (3,), model, "recommender", data, *FIXED, "--trend", 1)


def test_more_processes_than_users(mpich, model, tmp_path):
    assert_as_plain(
        mpich, (3,), model, "recommender", save(tmp_path / "log.csv", [("a", "x", START), ("a", "y", START + 1)])
    )


def test_a_kill_after_any_step(rated, model, tmp_path):
    flags = ("--neighbors", 40, "--als-blend", 0.3)
    checkpoint, wanted = tmp_path / "checkpoint", train(rated, tmp_path / "straight", *flags)
    words = ("train", "recommender", rated, *flags, "--checkpoint", checkpoint, "--checkpoint-every", 0)
    resumed = set()
    for step in range(2, 6):
        with start(*words, "-o", "/dev/full") as process:  # So it cannot finish, however late the kill comes.
            next(line for line in process.stderr if line.startswith(f"step {step}/"))
            process.kill()
        resumed.add(report(*words, "-o", model, "-j", step)["resumed_from"])
        assert model.read_bytes() == wanted
    assert min(resumed) >= 1 and 4 in resumed


@pytest.mark.release_build
@pytest.mark.parametrize(("name", "measure", "least"), [("citeulike-a", "ndcg", 0.28), ("gowalla", "recall", 0.183)])
def test_real_logs_reach_published_figures(model, name, measure, least):
    """Dense EASE reaches 0.286 on citeulike-a, and LightGCN 0.183 on Gowalla."""
    seen, test = (need(SHARED / "data/events" / name / f"{part}.csv.gz") for part in ("train", "test"))
    train(seen, model)
    assert report("eval", model, test, "--seen", seen, "-n", 20)[measure] >= least
