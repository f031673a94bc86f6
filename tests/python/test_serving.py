"""Single requests: their answers are those of a batch, on any threads, and after a fork."""

import json
import multiprocessing
import runpy
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import rowfit
import scipy.sparse
from helpers import ROOT
from perceptrons import make_documents, make_sentences
from werkzeug.serving import make_server

pytestmark = pytest.mark.filterwarnings("ignore::rowfit.RowfitWarning")
BATCH = 300


def documents(count, labels=5):
    made = make_documents(count, labels)
    return [f"W{', w'.join(map(str, words))}!" for _, words in made], [label for label, _ in made]


def table(form):
    """Far from zero, with ties, an empty row and scales that differ."""
    rng = np.random.default_rng(1)
    labels = rng.integers(20, size=BATCH)
    rows = (rng.normal(size=(20, 70))[labels] + rng.normal(size=(BATCH, 70))) * np.geomspace(0.1, 30, 70)
    rows[5], rows[6] = 0, rows[7]
    if form == "text":
        return documents(BATCH)
    if form == "sparse":
        return scipy.sparse.csr_array(rows * (rng.random(rows.shape) < 0.3)), labels
    return (rows + 1000 * (form == "offset")).astype(np.float32), labels


@pytest.mark.parametrize("form", ["dense", "offset", "sparse", "text"])
@pytest.mark.parametrize(
    "estimator, methods",
    [
        (rowfit.KMeans(40, max_iter=3), ["predict", "transform"]),
        (rowfit.KMeans(3, max_iter=3, standardize=False), ["predict"]),
        (rowfit.SphericalKMeans(40, max_iter=3), ["predict", "transform"]),
        (rowfit.PerceptronClassifier(epochs=2), ["predict", "decision_function"]),
        (rowfit.RFN(20, epochs=2), ["transform", "reconstruct"]),
    ],
    ids=["euclidean", "few", "cosine", "classifier", "rfn"],
)
def test_a_row_alone_gets_its_answer_in_a_batch(estimator, methods, form):
    X, y = table(form)
    estimator.fit(X, y)
    for method in (getattr(estimator, name) for name in methods):
        whole = method(X)
        for step in (1, 7):
            parts = np.concatenate([method(X[first : first + step]) for first in range(0, BATCH, step)])
            assert parts.dtype == whole.dtype and np.array_equal(parts, whole)
    assert estimator._model.predictors._idle


@pytest.mark.parametrize("form", ["dense", "offset"])
def test_the_filter_of_centroids_loses_no_nearest_one(form):
    X, _ = table(form)
    model = rowfit.KMeans(100, max_iter=2).fit(X[::2])
    distances = np.square(X[:, None].astype(float) - model.cluster_centers_).sum(axis=2)
    assert [model.predict(row[None])[0] for row in X] == distances.argmin(axis=1).tolist()


@pytest.mark.parametrize("shape", [lambda token: token[0], lambda token: token[:2], lambda token: {"w": token[0]}])
def test_a_sentence_alone_gets_its_tags_in_a_batch(shape):
    sentences = make_sentences(BATCH)
    X, y = ([[pick(token) for token in own] for own in sentences] for pick in (shape, lambda token: token[2]))
    tagger = rowfit.Tagger(epochs=1).fit(X[:50], y[:50])
    whole = tagger.predict(X)
    assert [tagger.predict([sentence])[0] for sentence in X] == whole and tagger.predict(X[:9]) == whole[:9]


@pytest.fixture(scope="module")
def events():
    """Users like the items of their own tenth."""
    rng = np.random.default_rng(0)
    users, items = rng.integers(BATCH, size=15000), (700 ** rng.random(15000)).astype(int)
    items = np.where(rng.random(15000) < 0.7, items // 10 * 10 + users % 10, items)
    stars = np.where(items % 10 == users % 10, 5, 2) - rng.integers(2, size=15000)
    frame = pd.DataFrame({"user": users, "item": [f"i{item}" for item in items], "rating": stars})
    return frame.drop_duplicates(["user", "item"])


@pytest.fixture(scope="module", params=[False, True], ids=["ratings", "counts"])
def shop(request, events):
    return rowfit.MatrixFactorization(20, implicit=request.param).fit(events)


@pytest.mark.parametrize("given", [{}, {"n": 200}, {"include_seen": True}, {"min_count": 30}, {"seen": ["i1", "i2"]}])
def test_a_list_alone_is_that_of_a_batch(shop, given):
    users = [*range(BATCH), "stranger"]
    assert {user: shop.recommend(user, **given) for user in users} == shop.recommend(users, **given)


def test_similar_items_and_ratings_alone_are_those_of_a_batch(shop, events):
    assert {item: shop.similar_items(item) for item in shop.items_} == shop.similar_items()
    pairs = events[["user", "item"]].to_numpy()[:BATCH]
    assert [shop.predict(pair[None])[0] for pair in pairs] == shop.predict(pairs).tolist()


def test_a_list_has_the_greatest_products(events):
    model = rowfit.MatrixFactorization(20, implicit=True).fit(events)
    for user, factors in zip(model.users_, model.user_factors_, strict=True):
        best = np.sort(model.item_factors_ @ factors)[::-1][:10]
        scores = [score for _, score in model.recommend(user, include_seen=True, min_count=1)]
        np.testing.assert_allclose(scores, best, atol=1e-5)


def test_a_history_gets_the_list_of_a_new_user_who_has_it(shop, events):
    own = events[events["user"] == 3].assign(user=-1)
    assert shop.recommend_for(dict(zip(own["item"], own["rating"], strict=True))) == shop.recommend(-1, seen=own)


def test_a_bare_history_finds_the_taste(shop):
    history = ["i13", "i23", "i33", "i43", "i53", "i63", "no such item"]
    listed = [item for item, _ in shop.recommend_for(history)]
    popular = [item for item, _ in shop.recommend_for([])]
    assert not set(listed) & set(history) and popular == [item for item, _ in shop.recommend("stranger")]
    assert sum(item.endswith("3") for item in listed) > 1 + sum(item.endswith("3") for item in popular)


def test_a_history_that_gets_the_popular_items_is_told_why(shop, events):
    recommender = rowfit.Recommender().fit(events[["user", "item"]])
    for model in (shop, recommender):
        for history, cause in ((["Alien"], "has only 1 unknown item"), ([], "is empty")):
            with pytest.warns(rowfit.RowfitWarning) as caught:
                model.recommend_for(history)
            assert [str(each.message) for each in caught] == [f"the history {cause}; it gets the most popular items"]
    with pytest.warns(rowfit.RowfitWarning, match="the history has no liked item"):
        recommender.recommend_for({"i1": -1, "Alien": 1})
    with pytest.warns(rowfit.RowfitWarning, match="1 unknown user"):
        shop.recommend("stranger")


def test_seen_items_are_only_left_out(shop):
    everything = shop.recommend(1, 12, include_seen=True)
    assert shop.recommend(1, seen=[everything[0][0], everything[4][0]]) == everything[1:4] + everything[5:]


def test_seen_and_histories_in_other_forms(shop, events):
    first = [item for item, _ in shop.recommend(1, 2, include_seen=True)]
    assert shop.recommend(1, seen=iter(first)) == shop.recommend(1, seen=first) != shop.recommend(1, seen=[])
    assert shop.recommend(1, seen=events[:0]) == shop.recommend(1, seen=[])
    for by_user in ({1: first}, events.groupby("user")["item"].apply(list)):
        with pytest.raises(ValueError, match="no list for each user"):
            shop.recommend(1, seen=by_user)
    own = events[events["user"] == 3]
    values = own.set_index("item")["rating"]
    assert shop.recommend_for(values) == shop.recommend_for(values.to_dict())
    assert shop.recommend_for(own["item"]) == shop.recommend_for(own["item"].tolist())


def test_prepared_candidates_give_the_lists_of_their_items(shop, events):
    items = shop.items_[::3].tolist()
    prepared = shop.candidates(items)
    for user in range(20):
        listed = shop.recommend(user, items=prepared)
        assert listed == shop.recommend(user, items=items) == shop.recommend([user], items=prepared)[user]
        assert len(listed) == 10 and {item for item, _ in listed} <= set(items)
    assert shop.similar_items("i1", among=prepared) == shop.similar_items("i1", among=items)
    for users in (1, [1]):
        with pytest.raises(ValueError, match="another model"):
            rowfit.MatrixFactorization(2, epochs=1).fit(events).recommend(users, items=prepared)


def test_lists_as_a_frame(shop):
    frame, lists = shop.recommend([4, 2], 3, as_frame=True), shop.recommend([4, 2], 3)
    assert list(frame) == ["user", "item", "score"]
    assert frame.to_numpy().tolist() == [[user, *pair] for user in (4, 2) for pair in lists[user]]
    assert list(shop.similar_items("i1", as_frame=True)) == ["item", "similar", "score"]


def test_errors_name_parameters(shop):
    for call, parameter in (
        (lambda: shop.recommend(1, n=0), "n"),
        (lambda: rowfit.KMeans(0).fit(np.eye(3)), "n_clusters"),
        (lambda: rowfit.RFN(2, learning_rate=-1).fit(np.eye(3)), "learning_rate"),
    ):
        with pytest.raises(ValueError, match=f"^{parameter} must") as caught:
            call()
        assert caught.value.parameter == parameter and "--" not in str(caught.value)


def test_a_text_that_names_a_file_gets_its_answer():
    model = rowfit.PerceptronClassifier().fit(*documents(50))
    assert model.predict([__file__]) == model.predict([__file__ + " "])


def requests_of(shop):
    texts, labels = documents(BATCH)
    router = rowfit.PerceptronClassifier().fit(texts, labels)
    return lambda i: (router.predict([texts[i]])[0], shop.recommend(i), shop.recommend_for([f"i{i + 1}"]))


def test_threads_share_estimators(shop):
    ask = requests_of(shop)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, [*range(BATCH)] * 4)) == list(map(ask, range(BATCH))) * 4


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_is_forked_while_threads_predict(shop):
    ask, done = requests_of(shop), threading.Event()
    expected = ask(7)

    def keep_asking(work):
        while not done.is_set():
            work()

    def check():
        assert ask(7) == expected and shop.recommend([7, 8])[7] == expected[1]

    with ThreadPoolExecutor(2) as pool:
        busy = [pool.submit(keep_asking, work) for work in (lambda: ask(1), shop.recommend)]
        try:
            for _ in range(10):
                child = multiprocessing.get_context("fork").Process(target=check)
                child.start()
                child.join(60)
                child.kill()
                assert child.exitcode == 0
        finally:
            done.set()
    assert [own.result() for own in busy] == [None, None]


@pytest.mark.parametrize("shop", [rowfit.Recommender(), rowfit.MatrixFactorization(implicit=True)], ids=repr)
def test_the_example_of_a_service(shop, events, tmp_path):
    (texts, labels), files = documents(BATCH), [str(tmp_path / name) for name in ("tickets", "shop", "events.csv")]
    router = rowfit.PerceptronClassifier().fit(texts, labels)
    router.save(files[0])
    shop.fit(events).save(files[1])
    events.to_csv(files[2], index=False)
    create_app = runpy.run_path(str(ROOT / "examples/python/service.py"))["create_app"]
    for wrong, wanted in ((files[0], "recommender"), (files[1], "classifier")):
        with pytest.raises(ValueError, match=f"is not a model from `rowfit train {wanted}`"):
            create_app(wrong, wrong, files[2])
    app = create_app(*files)
    server, opener = (
        make_server("127.0.0.1", 0, app, True),
        urllib.request.build_opener(urllib.request.ProxyHandler({})),
    )

    def ask(path, body=None):
        data, url = body and json.dumps(body).encode(), f"http://127.0.0.1:{server.server_port}{path}"
        with opener.open(urllib.request.Request(url, data, {"Content-Type": "application/json"}), timeout=60) as reply:
            return json.load(reply)

    threading.Thread(target=server.serve_forever).start()
    try:
        with ThreadPoolExecutor(4) as pool:
            teams = pool.map(lambda text: ask("/team", {"text": text})["team"], texts[:20])
            assert list(teams) == router.predict(texts)[:20].tolist()
        assert list(map(tuple, ask("/users/5/items")["items"])) == shop.recommend(5)
        assert list(map(tuple, ask("/items?basket=i13&basket=i23")["items"])) == shop.recommend_for(["i13", "i23"])
        with pytest.raises(urllib.error.HTTPError, match="400"):
            ask("/team", {"text": "a\0b"})
    finally:
        server.shutdown()
        server.server_close()
