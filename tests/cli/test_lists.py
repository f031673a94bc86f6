"""Lists of items against full sorts: recommendations, new users, similar items, and the metrics of a ranking."""

import functools
import json
import struct
from collections import Counter

import numpy as np
import pytest
import xxhash
from helpers import ROOT, load, report, run, table, train, write_rows
from recommending import by_user, lists_of, ranking_metrics, real, solve_counts, some_users
from test_model_file import rewritten

KINDS = {"ratings": ("--l2", 0.02), "counts": ("--implicit", "--alpha", 2, "--l2", 9)}


@pytest.fixture(scope="module")
def rows():
    """Several blocks of users and panels of items, with a tail of rare items."""
    made = table("generate", "ratings", "--users", 600, "--items", 300, "-n", 9000)
    rare = [(f"u{1 + n % 7}", f"rare{n % 20}", 5.0) for n in range(30)]
    return [(f"u{user}", f"i{item}", float(rating)) for user, item, rating in made] + rare


@pytest.fixture(scope="module")
def data(rows, tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("lists") / "data.tsv", rows)


@pytest.fixture(scope="module", params=KINDS)
def trained(request, data):
    path = data.with_name(request.param)
    train(data, path, "-k", 19, *KINDS[request.param])
    return path


def assert_sorted(found, scores, ids, allowed, top):
    """Equal to a full sort, but for the order of scores that differ only by rounding."""
    assert len(set(found)) == len(found) == min(top, allowed.sum())
    places = [ids[item] for item in found]
    assert allowed[places].all()
    assert np.allclose(scores[places], np.sort(scores[allowed])[::-1][:top], rtol=0, atol=3e-6)


def popularity(t, path):
    """What it adds to a score by default."""
    return np.log(t["item_counts"]) * (path.name != "counts")


def by_prediction(path):
    return ("--rank-by", "rating") * (path.name != "counts")


def numbers(t):
    return {item: number for number, item in enumerate(t["item_ids"])}


@pytest.mark.parametrize(
    ("top", "flags", "least"),
    [
        (10, (), 3),
        (1, ("--include-seen",), 3),
        (100, (), 3),
        (7, ("--min-count", 1), 1),
        (999, ("--min-count", 60), 60),
    ],
)
def test_recommend_equals_a_full_sort(trained, data, rows, top, flags, least):
    t, seen = load(trained), by_user(rows)
    lists, ids = lists_of(table("recommend", trained, data, "-n", top, *flags)), numbers(t)
    scores = t["user_factors"].astype(float) @ t["item_factors"].T + t["item_biases"] + popularity(t, trained)
    for user, own in zip(t["user_ids"], scores, strict=True):
        allowed = t["item_counts"] >= least
        allowed[[ids[item] for item in seen[user]]] &= "--include-seen" in flags
        assert_sorted(lists.get(user, []), own, ids, allowed, top)


def test_rare_items_are_listed_only_where_the_others_run_out(trained, rows, tmp_path):
    t = load(trained)
    common = [item for item, count in zip(t["item_ids"], t["item_counts"], strict=True) if count >= 3]
    seen = write_rows(
        tmp_path / "seen", [("u1", item, 3) for item in common[9:]] + [("u2", item, 3) for item in common[10:]]
    )
    lists = lists_of(table("recommend", trained, seen))
    assert lists["u1"] == lists_of(table("recommend", trained, seen, "--min-count", 1))["u1"] and len(lists["u1"]) == 10
    assert set(lists["u2"]) == set(common[:10])
    assert len(table("similar", trained, "--item", common[0], "-n", len(common))) == len(common)


def test_a_long_list_of_candidates_keeps_rare_items_out(data, model, tmp_path):
    train(data, model, "-k", 4)
    stock = tmp_path / "stock"
    stock.write_text("\n".join(load(model)["item_ids"]))
    words = ("recommend", model, data, "-n", 100, "--rank-by", "rating")
    assert table(*words, "--items", stock) == table(*words) != table(*words, "--min-count", 1)


@pytest.mark.parametrize("rule", ["default", "plain"])
def test_a_whole_ranking_has_the_items_that_were_all_held_out(data, rows, model, rule):
    train(data, model, "-k", 4, "--holdout", 0.6, "--rule", rule)
    t = load(model)
    words = ("recommend", model, "-", "--user", "u1", "-n", 999)
    listed = table(*words, "--rank-by", "rating", stdin=b"u1,odd,1\n")
    assert 0 in t["item_counts"] and {row[1] for row in listed} == set(t["item_ids"])
    predicted = table("predict", model, "-", stdin="".join(f"u1,{row[1]}\n" for row in listed).encode())
    assert np.allclose([float(row[2]) for row in listed], [float(row[2]) for row in predicted], atol=1e-5)

    # The blend's score is in standard deviations under either rule.
    deviation = t["scale"] * t.get("deviation", 1)
    assert deviation == pytest.approx(np.std([value for _, _, value in rows]), rel=0.03)
    blended = {item: float(score) for _, item, score in table(*words, stdin=b"u1,odd,1\n")}
    assert list(blended.values()) == sorted(blended.values(), reverse=True)
    for _, item, rating in predicted:
        wanted = (float(rating) - t["mean"]) / deviation + np.log(max(t["item_counts"][numbers(t)[item]], 1))
        assert blended[item] == pytest.approx(wanted, abs=1e-4) or float(rating) in t["range"]


def test_a_list_does_not_depend_on_its_company(trained, data):
    everyone = run("recommend", trained, data, "-j", 1).out
    assert run("recommend", trained, data, "-j", 7, env={"ROWFIT_ISA": "scalar"}).out == everyone
    assert run("recommend", trained, data, "--user", "u77").out in everyone


def test_ties_go_to_the_item_that_came_first(trained, data, model):
    """Every item gets a score of exactly 0, though their rows differ in length and so are tried in another order."""

    def flatten(header, tensors):
        for name in ("user_factors", "item_biases"):
            begin, end = header[name]["data_offsets"]
            tensors[begin:end] = bytes(end - begin)

    model.write_bytes(rewritten(trained, flatten))
    lists = lists_of(table("recommend", model, data, "-n", 60, "--include-seen", *by_prediction(trained)))
    assert {tuple(items) for items in lists.values()} == {tuple(load(trained)["item_ids"][:60])}


def test_items_restrict_the_candidates(trained, data, tmp_path):
    stock = tmp_path / "stock"
    stock.write_bytes(b'\xef\xbb\xbfitem\r\ni5\r\n"i9"\r\n\r\nrare19\r\ni5\r\n')
    done = run("recommend", trained, data, "--user", "u300", "--include-seen", "--items", stock)
    assert sorted(line.split("\t")[1] for line in done.out.splitlines()) == ["i5", "i9", "rare19"]
    assert "1 item of --items" in done.err
    assert {row[1] for row in table("similar", trained, "--item", "i5", "--items", stock)} == {"i9", "rare19"}
    for text in ("", "i5,Five\n"):
        stock.write_text(text)
        assert "--items" in run("recommend", trained, data, "--items", stock, status=3).err
    assert "is an input" in run("recommend", trained, data, "--items", stock, "-o", stock, status=2).err


def folded_scores(t, history, is_implicit):
    """The exact least-squares fit of a new user, and its score for every item."""
    known = {numbers(t)[item]: value for item, value in history.items() if item in t["item_ids"]}
    q, values = t["item_factors"].astype(float), np.zeros(len(t["item_ids"]))
    values[list(known)] = list(known.values())
    if is_implicit:
        return q @ solve_counts(q, values, 2, 9 / 2)
    q = np.column_stack([q, np.ones(len(q))])
    x, left = q[list(known)], ((values - t["offset"]) / t["scale"] - t["item_biases"])[list(known)]
    fit = np.linalg.solve(x.T @ x + np.diag([0.02 / 2 * len(known) + 3] * (q.shape[1] - 1) + [3]), x.T @ left)
    return q @ fit + t["item_biases"] + np.log(t["item_counts"])


def test_new_users_are_folded_in(trained, rows, tmp_path):
    t = load(trained)
    new = [("new" + user, item, value) for user, item, value in rows[:1500]] + [("one", "i3", 1), ("one", "odd", 5)]
    data = write_rows(tmp_path / "new", [*new, ("lost", "odd", 4), ("u1", "i1", 1)])
    done = run("recommend", trained, data, "--json")
    found = by_user((row["user"], row["item"], row["score"]) for row in map(json.loads, done.out.splitlines()))
    for user, history in by_user(new).items():
        scores = folded_scores(t, history, trained.name == "counts")
        assert len(found[user]) == 10 and not found[user].keys() & history.keys()
        assert np.allclose(list(found[user].values()), scores[[numbers(t)[item] for item in found[user]]], atol=1e-4)
    assert list(found["lost"]) == [
        t["item_ids"][i] for i in np.argsort(-t["item_counts"].astype(int), stable=True)[:10]
    ]
    assert "1 unknown user" in done.err


def scores_of(trained, tmp_path, rows, *flags):
    """Of every item, for each user of these rows."""
    words = ("recommend", trained, write_rows(tmp_path / "seen", rows), "--include-seen", "--min-count", 1, "-n", 999)
    found = by_user((user, item, float(score)) for user, item, score in table(*words, *flags))
    return {user: np.array([own[item] for item in load_ids(trained)]) for user, own in found.items()}


@functools.cache
def load_ids(path):
    return load(path)["item_ids"]


@pytest.fixture(scope="module")
def regular(rows):
    """The rows of a user with a long history, and six more of popular items that they lack."""
    user, history = next((user, own) for user, own in by_user(rows).items() if 60 < len(own) < 120)
    fresh = [item for item, _ in Counter(row[1] for row in rows).most_common() if item not in history][:6]
    return user, [(user, *pair) for pair in history.items()], [(user, item, 5) for item in fresh]


def test_a_known_user_with_new_items_is_fitted_again(trained, regular, tmp_path):
    user, old, new = regular
    wanted = folded_scores(load(trained), by_user(old + new)[user], trained.name == "counts")
    assert np.allclose(scores_of(trained, tmp_path, old + new)[user], wanted, atol=1e-4)
    assert not np.allclose(scores_of(trained, tmp_path, old)[user], wanted, atol=1e-2)


def test_recent_rows_add_to_a_long_history(trained, regular, tmp_path):
    user, old, new = regular
    before, whole, recent = (scores_of(trained, tmp_path, own)[user] for own in (old, old + new, new))
    alone = scores_of(trained, tmp_path, [("stranger", *row[1:]) for row in new])["stranger"]
    assert np.linalg.norm(recent - whole) < np.linalg.norm(alone - whole) / 2
    places = [load_ids(trained).index(item) for _, item, _ in new]
    assert recent[places].mean() > before[places].mean() + 0.01


def test_rows_that_bring_nothing_new_only_filter(trained, regular, tmp_path):
    user, old, new = regular
    wanted = scores_of(trained, tmp_path, old)[user]
    for given, flags in ((old[:5], ()), ([*old, (user, "odd", 1)], ()), (new, ("--filter-only",))):
        assert np.array_equal(scores_of(trained, tmp_path, given, *flags)[user], wanted)
        listed = lists_of(table("recommend", trained, tmp_path / "seen", "-n", 999, *flags))[user]
        assert set(listed) == set(load_ids(trained)) - {row[1] for row in given}


@pytest.mark.parametrize("header", ["", "user,item\n"])
def test_pairs_without_ratings_only_filter(small_model, small, header):
    listed = table("recommend", small_model, small, "--user", "u1", "--include-seen", "-n", 5)
    pairs = f"{header}u1,{listed[0][1]}\nu1,{listed[2][1]}\n".encode()
    assert table("recommend", small_model, "-", "-n", 3, stdin=pairs) == [listed[n] for n in (1, 3, 4)]


def test_an_outlier_in_a_history_only_filters(small_model):
    words = ("recommend", small_model, "-", "--include-seen")
    assert table(*words, stdin=b"new,i1,4\nnew,i2,99999\n") == table(*words, stdin=b"new,i1,4\n")


def test_a_model_of_version_1_fits_a_user_who_has_more_rows_than_in_training():
    path = ROOT / "tests/cli/released/mf-1.rowfit"
    t = load(path)
    user = t["user_ids"][int(np.argmin(t["user_counts"]))]
    assert t["user_counts"].min() < len(t["item_ids"])

    def scores(user, items):
        text = "".join(f"{user},{item},1\n" for item in items)
        return [row[1:] for row in table("recommend", path, "-", "--include-seen", stdin=text.encode())]

    assert scores(user, t["item_ids"]) == scores("stranger", t["item_ids"]) != scores(user, t["item_ids"][:1])
    place = t["user_ids"].index(user)
    wanted = t["item_factors"] @ t["user_factors"][place] + t["item_biases"] + t["user_biases"][place]
    wanted = sorted(wanted + np.log(t["item_counts"]), reverse=True)
    assert [float(score) for _, score in scores(user, t["item_ids"][:1])] == pytest.approx(wanted, abs=1e-5)


def test_filters_follow_their_documented_layout(trained, rows):
    t = load(trained)
    starts, words, ids = t["user_filter_starts"].tolist(), t["user_filters"].tolist(), numbers(t)
    wanted = [0] * len(words)
    for user, history in enumerate(by_user(rows).values()):
        assert starts[user + 1] - starts[user] == min(-(-len(history) // 8), 32)
        for item in history:
            code = xxhash.xxh3_64_intdigest(struct.pack("<II", ids[item], user))
            word = starts[user] + ((code >> 32) * (starts[user + 1] - starts[user]) >> 32)
            for shift in (0, 6, 12, 18):
                wanted[word] |= 1 << (code >> shift & 63)
    assert words == wanted


@pytest.mark.parametrize(
    ("name", "separator", "liked", "least"),
    [("ml-latest-small", ",", 4, 0.125), ("movietweetings-100k", "::", 8, 0.130), ("filmtrust", " ", 3.5, 0.510)],
)
def test_real_lists_of_a_ratings_model_hold_what_users_like(name, separator, liked, least, model, tmp_path):
    data, test = real(name)
    train(data, model)
    rows = [line.split(separator)[:3] for line in test.read_text().splitlines() if line[0].isdigit()]
    wanted = write_rows(tmp_path / "liked", [row for row in rows if float(row[2]) >= liked])
    assert report("eval", model, wanted, "--seen", data, "-n", 20)["ndcg"] >= least


@pytest.mark.parametrize(("flags", "least"), [((), 3), (("--min-count", 1), 1)])
def test_similar_equals_a_full_sort(trained, flags, least):
    t = load(trained)
    unit = t["item_factors"] / np.linalg.norm(t["item_factors"].astype(float), axis=1, keepdims=True)
    found, ids, cosines = table("similar", trained, "--all", "-n", 5, *flags), numbers(t), unit @ unit.T
    assert np.allclose([float(row[2]) for row in found], [cosines[ids[a], ids[b]] for a, b, _ in found], atol=2e-6)
    lists = lists_of(found)
    for item, number in ids.items():
        assert_sorted(
            lists[item], cosines[number], ids, (t["item_counts"] >= least) & (np.arange(len(ids)) != number), 5
        )
    assert lists_of(table("similar", trained, "--item", "i9", "-n", 5, *flags)) == {"i9": lists["i9"]}


def test_similar_names_items_and_refuses_unknown_ones(small_model, tmp_path):
    names = tmp_path / "names.csv"
    names.write_text("".join(f"i{n},Name of i{n}\n" for n in range(1, 41)))
    row = report("similar", small_model, "--item", "i1", "-n", 1, "--names", names)
    assert list(row) == ["item", "similar", "score", "name"] and row["name"] == "Name of " + row["similar"]
    done = run("similar", small_model, "--item", "i1", "--item", "nothing", status=3)
    assert '"nothing"' in done.err and not done.out
    assert "--all" in run("similar", small_model, status=2).err


@pytest.mark.parametrize("flags", [("-n", 10), ("-n", 3, "--include-seen"), ("-n", 500)])
def test_ranking_metrics_follow_their_definitions(trained, rows, tmp_path, flags):
    history = [row for n, row in enumerate(rows[:3000]) if n % 4] + [("new", "i1", 5), ("lost", "odd", 1)]
    held = [*rows[:3000:4], ("u1", "odd", 1), ("new", "i2", 4), ("lost", "i2", 2), ("absent", "i1", 3)]
    seen, test = write_rows(tmp_path / "seen", history), write_rows(tmp_path / "test", held)
    wanted, had, t, top = by_user(held), by_user(history), load(trained), flags[1]
    lists = {user: own for user, own in lists_of(table("recommend", trained, seen, *flags)).items() if user in wanted}
    order = [t["item_ids"][i] for i in np.argsort(-t["item_counts"].astype(int), stable=True)]
    popular = {user: [i for i in order if "--include-seen" in flags or i not in had[user]][:top] for user in lists}
    got = report("eval", trained, test, "--seen", seen, *flags)
    assert (got["ndcg"], got["recall"]) == pytest.approx(ranking_metrics(lists, wanted, top))
    assert (got["popular_ndcg"], got["popular_recall"]) == pytest.approx(ranking_metrics(popular, wanted, top))
    assert (got["users"], got["new_users"], "rmse" in got) == (len(lists), 2, trained.name == "ratings")


def test_seen_may_be_several_files(trained, data, rows, tmp_path):
    test = write_rows(tmp_path / "test", [(f"u{n}", "i5", 4) for n in range(1, 600)])
    first, second = write_rows(tmp_path / "first", rows[:4000]), write_rows(tmp_path / "second", rows[4000:])
    words = ("eval", trained, test, "--seen")
    assert report(*words, first, "--seen", second) == report(*words, data)


def test_a_ranking_needs_users_in_both_files(small_model, small):
    assert "no user" in run("eval", small_model, "-", "--seen", small, stdin=b"x,i1,3\n", status=3).err
    assert "--seen" in run("eval", small_model, small, "-n", 5, status=2).err


@pytest.mark.parametrize(
    ("name", "separator", "flags"), [("lastfm-2k", "\t", ["--implicit"]), ("ml-latest-small", ",", [])]
)
@pytest.mark.slow
@pytest.mark.release_build
def test_real_new_users_do_almost_as_well_as_trained_ones(name, separator, flags, model, tmp_path):
    data, test = real(name)
    others = some_users(data, tmp_path / "others", separator, lambda user: user % 5)
    test = some_users(test, tmp_path / "test", separator, lambda user: user % 5 == 0)
    results = []
    for source in (data, others):
        train(source, model, *flags)
        results.append(report("eval", model, test, "--seen", data))
    known, new = results
    assert new["new_users"] == new["users"] == known["users"]
    assert new["ndcg"] >= 0.95 * known["ndcg"] if flags else new["rmse"] <= known["rmse"] + 0.02


def test_real_lists_have_no_rare_items(model):
    data, _ = real("filmtrust")
    train(data, model)
    t = load(model)
    rare = {item for item, count in zip(t["item_ids"], t["item_counts"], strict=True) if count < 3}
    assert rare & {row[1] for row in table("recommend", model, data, "--min-count", 1, "--rank-by", "rating")}
    assert not rare & {row[1] for row in table("recommend", model, data, "--rank-by", "rating")}
    assert not rare & {row[1] for row in table("similar", model, "--all")}
