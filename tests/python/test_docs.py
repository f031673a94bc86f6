"""The manual: its commands and its Python run, its flags exist, and its links lead somewhere."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
import rowfit
import scipy.sparse
from helpers import BUILD, ROOT, run
from perceptrons import as_columns, as_text, make_documents, make_sentences

MODEL_PAGES = [f"docs/{name}.md" for name in ("recommender", "mf", "kmeans", "classifier", "tagger", "rfn")]
PAGES = ["README.md", *MODEL_PAGES, "docs/out-of-core.md", "docs/embeddings.md", "docs/python.md", "docs/serving.md"]
# The files outside docs/ that are pages of the site, with their names there.
ROOT_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "CONTRIBUTING.md": "contributing.md"}
NOT_RUN = {
    "make ": "this test runs inside `make test`, and CI also runs `make demo`",
    "rowfit launch -n 8 --hostfile ": "it needs several hosts",
}
# These change the system, so no page may run them. `make test` and scripts/check-package cover them.
INSTALLING = ("pip install ", "scripts/install-packages ")
NOT_RUN_BLOCKS = {
    ("docs/embeddings.md", "c"): "a fragment, whose calls tests/data/test_embedded.c makes",
    ("docs/serving.md", "c"): "a fragment, whose calls examples/serve.c makes",
}
BLOCK = re.compile(r"^ *```(.*)\n((?s:.*?))^ *```$", re.M)
COMMAND = re.compile(r"^ *(\$ |rowfit [a-z-])", re.M)
CODE_SPAN = re.compile(r"(`+).+?\1", re.S)
ALL_PAGES = [*(ROOT / name for name in ROOT_PAGES), *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page):
    return BLOCK.findall((ROOT / page).read_text())


def lines(rows, separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A small file for each name that a page reads."""
    folder, rng = tmp_path_factory.mktemp("docs"), np.random.default_rng(0)
    ratings = [
        (user, item, (user * item) % 5 + 1) for user in range(1, 31) for item in range(240, 270) if (user + item) % 4
    ]
    events = [
        (17840 + row % 31, 240 + rng.integers(30), ("view", "purchase")[row % 2], 10**9 + row) for row in range(600)
    ]
    held = [(user, 240 + -user % 4, 3) for user in range(1, 31)]
    names = [(item, f"Title {item}") for item in range(240, 270)]
    documents, sentences = make_documents(150), make_sentences(40)
    texts = [(label, f"w{' w'.join(map(str, words))}") for label, words in documents]
    tickets = lines([("ticket", "team", "body"), *((i, *text) for i, text in enumerate(texts))], ",")
    treebank = [[(str(i), word, "_", tag, *"______") for i, (word, tag, _) in enumerate(own, 1)] for own in sentences]
    genes = [(f"gene{i}", *row) for i, row in enumerate(rng.normal(size=(40, 16)).round(2))]
    contents = {
        "ratings.csv": lines([("userId", "movieId", "rating"), *ratings], ","),
        "events.csv": lines([("customer", "product", "event", "time"), *events[:500]], ","),
        "next-week.csv": lines([("customer", "product", "event", "time"), *events[500:]], ","),
        "products.csv": lines([("product", "name"), (240, "Red mug"), *names[1:]], ","),
        "test.csv": lines(held, ","),
        "pairs.csv": lines((row[:2] for row in held), ","),
        "movies.csv": lines([("movieId", "title"), *names], ","),
        "in-stock.txt": lines(([item] for item, _ in names[::2]), ""),
        "plays.tsv": lines(ratings, "\t"),
        "test.tsv": lines(held, "\t"),
        "artists.tsv": lines(names, "\t"),
        **dict.fromkeys(["tickets.txt", "new.txt"], lines(([text] for _, text in texts), "")),
        **dict.fromkeys(["tickets.csv", "new.csv"], tickets),
        **dict.fromkeys(["mail.txt", "reviews.txt", "test.txt", "this-week.txt"], as_text(documents)),
        "train.conllu": as_columns(treebank, (0, 1, 2, 3, 3, 5, 6, 7, 8, 9), "\t"),
        **dict.fromkeys(["entities.conll", "test.conll"], as_columns(sentences)),
        "genes.tsv": lines([("", *(f"sample{i}" for i in range(16))), *genes], "\t"),
        "glove.txt": lines(((f"w{word}", *rng.normal(size=3).round(2)) for word in range(2000)), " "),
    }
    for name, text in contents.items():
        (folder / name).write_text(text)
    np.save(folder / "images.npy", rng.random((400, 16), np.float32))
    np.save(folder / "vectors.npy", rng.random((2 * len(texts), 32)).astype(np.float16))
    (folder / "sentences.txt").write_text(2 * contents["tickets.txt"])
    np.save(folder / "labels.npy", rng.integers(3, size=400))
    scipy.sparse.save_npz(folder / "counts.npz", scipy.sparse.csr_matrix(rng.poisson(0.3, (200, 60))))
    return folder


def run_block(page, language, code, names):
    if language == "python":
        exec(compile(code, page, "exec"), names)
    elif language == "sh":
        script = "\n".join(line for line in code.splitlines() if not line.startswith((*NOT_RUN, *INSTALLING)))
        env = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
        done = subprocess.run(["bash", "-exo", "pipefail", "-c", script], env=env, input=b"", capture_output=True)
        assert done.returncode == 0, done.stderr.decode()[-1000:]
    else:
        is_formula_or_output = language == "text" and not COMMAND.search(code)
        assert is_formula_or_output or (page, language) in NOT_RUN_BLOCKS, f"{page}: this block is not run:\n{code}"


@pytest.mark.filterwarnings("ignore::rowfit.RowfitWarning")
@pytest.mark.parametrize("page", PAGES)
def test_what_a_page_shows_runs(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    names = {}
    assert blocks(page)
    for language, code in blocks(page):
        run_block(page, language, code, names)


@pytest.mark.parametrize(
    "language, code",
    [
        ("sh", "rowfit predict absent - | cat\ntrue"),
        ("", "x = 1"),
        ("bash", "true"),
        ("text", "$ rowfit --version"),
        ("text", "rowfit inspect shop.rowfit"),
    ],
)
def test_a_block_that_fails_or_is_not_run_is_noticed(language, code):
    with pytest.raises(AssertionError):
        run_block("README.md", language, code, {})


def test_output_may_name_rowfit():
    run_block("README.md", "text", "Wrote shop.rowfit\nrowfit: warning: 2 rows were skipped\n", {})


def test_every_exemption_is_used():
    shown = [(page, language, code) for page in PAGES for language, code in blocks(page)]
    commands = [line for _, language, code in shown if language == "sh" for line in code.splitlines()]
    assert [start for start in NOT_RUN if not any(line.startswith(start) for line in commands)] == []
    assert NOT_RUN_BLOCKS.keys() <= {(page, language) for page, language, _ in shown}


@pytest.mark.parametrize("page", MODEL_PAGES)
def test_the_flags_of_a_page_exist(page):
    """In the tables of other tools' flags, only the last column is rowfit's."""
    sections = re.split(r"^## ", (ROOT / page).read_text(), flags=re.M)
    assert sum(section.startswith("Coming from") for section in sections) == 1
    own = (re.sub(r"^\|.*\|(?=.*\|$)", "", s, flags=re.M) if s.startswith("Coming from") else s for s in sections)
    flag = re.compile(r"--[a-z][\w-]*")
    assert set(flag.findall("".join(own))) - set(flag.findall(run("completion", "bash").out)) == set()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the repository."""
    prose = CODE_SPAN.sub("", BLOCK.sub("", page.read_text()))
    found = re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", prose)
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def leads_somewhere(target, anchor):
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_of_a_page_lead_somewhere(page):
    assert [f"{target}#{anchor}" for target, anchor in links(page) if not leads_somewhere(target, anchor)] == []


def test_the_pages_that_sources_name_exist():
    folders = ("include", "src", "cli", "backends", "python", "bench", "examples", "scripts")
    sources = [path for top in folders for path in (ROOT / top).rglob("*") if path.suffix in (".c", ".h", ".cu", ".py")]
    named = re.compile(r"(docs/[\w/-]+\.md)#?([\w-]*)")
    found = [(source, path, anchor) for source in sources for path, anchor in named.findall(source.read_text())]
    assert found
    assert [(source, path, anchor) for source, path, anchor in found if not leads_somewhere(ROOT / path, anchor)] == []


def test_every_page_can_be_reached_from_the_readme():
    reached, pending = set(), [ROOT / "README.md"]
    while pending:
        if (page := pending.pop()) in ALL_PAGES and page not in reached:
            reached.add(page)
            pending += [target for target, _ in links(page)]
    assert set(ALL_PAGES) - reached == set()


def test_the_navigation_of_the_site_lists_every_page():
    navigation = (ROOT / "mkdocs.yml").read_text().split("\nnav:\n")[1]
    names = [ROOT_PAGES[page.name] if page.parent == ROOT else page.relative_to(ROOT / "docs") for page in ALL_PAGES]
    assert sorted(re.findall(r"[\w/-]+\.md", navigation)) == sorted(map(str, names))


def test_the_python_reference_lists_every_public_name():
    listed = re.findall(r"^::: rowfit\.(\w+)", (ROOT / "docs/python-reference.md").read_text(), re.M)
    assert sorted(listed) == sorted([*rowfit.__all__, "plot"])


@pytest.mark.parametrize("name", rowfit.__all__)
def test_what_is_public_has_a_docstring(name):
    public = getattr(rowfit, name)
    classes = [cls for cls in getattr(public, "__mro__", ()) if cls.__module__.startswith("rowfit.")]
    members = {key: getattr(public, key) for cls in classes for key in vars(cls) if not key.startswith("_")}
    described = {key: own for key, own in members.items() if callable(own) or isinstance(own, property)}
    assert [key for key, own in {name: public, **described}.items() if not own.__doc__] == []
