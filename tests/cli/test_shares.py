"""How processes divide their input, and what they say when it or their job is at fault."""

import gzip
import os
import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from helpers import ROWFIT, report, run, train
from jobs import MPICH, OPENMPI, assert_as_plain

MF = ("-k", 3, "--epochs", 1)
KMEANS = ("-k", 4, "--max-iter", 2)
RATINGS = [f"u{at % 23},i{at % 31},{1 + at % 5}" for at in range(300)]
MATRIX = np.random.default_rng(1).integers(1, 9, (61, 11)) * (np.arange(61 * 11).reshape(61, 11) % 3 > 0)
NUMBERS = [",".join(map(str, row)) for row in MATRIX]
LIBSVM = ["1 " + " ".join(f"{at + 1}:{value}" for at, value in enumerate(row) if value) for row in MATRIX]
DOCUMENTS = [f"w{at % 7} w{at % 11} v{at % 13}" for at in range(200)]


def write(path, lines, ending="\n"):
    text = "".join(line + ending for line in lines).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def complaint(done):
    """The one message of a failed job, without the process that it names or the pointer to the help."""
    (line,) = [line for line in done.err.splitlines() if "--help" not in line]
    assert line.startswith("rowfit: ") and not done.out
    return re.sub(r" \(rank \d+ on \S+\)$", "", line)


@pytest.mark.parametrize(("name", "ending"), [("crlf.csv", "\r\n"), ("cr.csv", "\r"), ("packed.csv.gz", "\n")])
def test_ratings_under_a_title_and_a_header(mpich, tmp_path, model, name, ending):
    header = "user,item,rating"
    data = write(tmp_path / name, ["Ratings of May", header, *RATINGS[:250], header, *RATINGS[250:]], ending)
    plain = assert_as_plain(mpich, [3], model, "mf", data, *MF)
    assert any("ratings: 300," in line for line in plain["said"])


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_quoted_line_ends_across_shares(mpich, tmp_path, model, ending):
    """Inside the quotes are lines that look like rows. The longest field covers a whole share."""
    rows = [
        f'{row},"{ending.join(["see", *["x,y,1,z"] * (400 if at == 4 else 30), ""])}"'
        for at, row in enumerate(RATINGS[:9])
    ]
    data = write(tmp_path / "notes.csv", ["user,item,rating,note", *rows], ending)
    plain = assert_as_plain(mpich, [4], model, "mf", data, *MF)
    assert any("ratings: 9," in line for line in plain["said"])


@pytest.mark.parametrize("kind", [("kmeans", *KMEANS), ("classifier", "--epochs", 2, "--holdout", 0.2)])
def test_a_mixed_table_in_two_files(mpich, tmp_path, model, kind):
    """Only the last share has a gap, a new category and the totals. The second file has no header."""
    rows = [f"r{at},{text} a b,c{at % 3},{at % 9},{1_700_000_000 + at},{at % 2}" for at, text in enumerate(DOCUMENTS)]
    first = write(tmp_path / "a.csv", ["id,body,plan,x,time,label", *rows[:120]])
    second = write(tmp_path / "b.csv", [*rows[120:], "r,a b,c7,,1700000000,1", "Total,,,793,,"])
    plain = assert_as_plain(mpich, [3], model, kind[0], first, second, *kind[1:])
    assert any("rows: 201," in line for line in plain["said"])


def test_numbered_sentences_across_shares(mpich, tmp_path, model):
    rows = [f"{at // 7 if at % 7 == 0 else ''},w{at % 11},{'AB'[at % 11 % 2]}" for at in range(700)]
    data = write(tmp_path / "tokens.csv", ["sentence,word,tag", *rows])
    plain = assert_as_plain(mpich, [4], model, "tagger", data, "--epochs", 2)
    assert any("sentences: 100," in line for line in plain["said"])


def test_quoted_documents_across_shares(mpich, tmp_path, model):
    rows = [f'{at},"' + '\n7,""said"" '.join(DOCUMENTS[at::7]) + '"' for at in range(7)]
    data = write(tmp_path / "tickets.csv", ["id,text", *rows])
    plain = assert_as_plain(mpich, [3], model, "kmeans", data, *KMEANS, "--text-column", "text")
    assert any("documents: 7," in line for line in plain["said"])


def test_a_boundary_at_each_byte_of_a_line_end(mpich, tmp_path, model):
    """The last line grows, which moves the middle of the file over the CR and the LF of the first."""
    for padding in range(0, 8, 2):
        data = tmp_path / "two.txt"
        data.write_bytes(b"red fox\r\nan o" + b"x" * padding)
        assert_as_plain(mpich, [2], model, "kmeans", data, "-k", 2)


def test_several_files_each_with_its_own_layout(mpich, tmp_path, model):
    files = [
        write(tmp_path / "a.csv", RATINGS[:20]),
        write(tmp_path / "b.csv", ["rating,item,user", *(",".join(row.split(",")[::-1]) for row in RATINGS[20:200])]),
        write(tmp_path / "c.tsv.gz", [row.replace(",", "\t") for row in RATINGS[200:]]),
    ]
    whole = train(write(tmp_path / "whole.csv", RATINGS), model, *MF)
    assert assert_as_plain(mpich, [3], model, "mf", *files, *MF)["model"] == whole


@pytest.fixture
def shards(tmp_path):
    """As Spark leaves them, but numbered so that the order of the bytes is the wrong one."""
    folder = tmp_path / "shards"
    folder.mkdir()
    for at, number in enumerate([1, 2, 10, 11, 100]):
        write(folder / f"part-{number}.csv", RATINGS[60 * at : 60 * at + 60])
    write(folder / "part-0.csv", [])
    write(folder / "part-3.csv", ["user,item,rating"])
    write(folder / "_SUCCESS", ["not data"])
    write(folder / ".part-1.csv.crc", ["not data"])
    return folder


def test_a_plain_run_reads_a_folder_in_natural_order(shards, tmp_path, model):
    assert train(shards, model, *MF) == train(write(tmp_path / "whole.csv", RATINGS), model, *MF)


def test_a_folder_of_shards(mpich, shards, model):
    assert_as_plain(mpich, [3], model, "mf", shards, *MF)


@pytest.mark.parametrize(
    ("kind", "lines", "flags", "pattern", "ends"),
    [
        ("mf", RATINGS, MF, "part-%d", [10, 10, 200, 250, 300]),
        ("kmeans", NUMBERS, KMEANS, "part-%05d.csv", [0, 40, 61]),
    ],
    ids=["more parts than processes", "an empty first part"],
)
def test_a_part_for_each_process(mpich, tmp_path, model, kind, lines, flags, pattern, ends):
    for number, (begin, end) in enumerate(zip([0, *ends], ends, strict=False)):
        write(tmp_path / (pattern % number), lines[begin:end])
    run("train", kind, write(tmp_path / "whole.csv", lines), *flags, "-o", model)
    whole = model.read_bytes()
    assert assert_as_plain(mpich, [3], model, kind, tmp_path / pattern, *flags)["model"] == whole


WRITERS = {
    "c.npy": lambda path: np.save(path, MATRIX.astype("f4")),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(MATRIX, "f8")),
    "columns.mtx": lambda path: scipy.io.mmwrite(path, scipy.sparse.csc_matrix(MATRIX)),
    "csc.npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.csc_matrix(MATRIX)),
    "named.csv.gz": lambda path: write(
        path, ["id,a,b,c,d,e,f,g,h,i,j,k", *(f"r{n},{r}" for n, r in enumerate(NUMBERS))]
    ),
    "late_zero.svm": lambda path: write(path, [*LIBSVM, "1 0:3 2:1"]),
    "late_widest.svm": lambda path: write(path, [*LIBSVM, "1 2:1 500:3"]),
    "both.svm": lambda path: write(path, ["1 2:1 500:3", *LIBSVM, "1 0:3 2:1"]),
}


@pytest.mark.parametrize("words", [*WRITERS, "c.npy --transpose", "columns.mtx --transpose"])
def test_matrix_formats(mpich, tmp_path, model, words):
    name, *flags = words.split()
    WRITERS[name](tmp_path / name)
    assert_as_plain(mpich, [3], model, "kmeans", tmp_path / name, *KMEANS, *flags)


def test_a_row_of_totals_alone_in_its_share(mpich, tmp_path, model):
    data = write(tmp_path / "sums.csv", ["id,a,b", "x,1,2", "y,3,1", "Total,4,3"])
    plain = assert_as_plain(mpich, [2], model, "kmeans", data, "-k", 2)
    assert any("the totals of the others" in line for line in plain["said"])


def assert_same_refusal(mpich, model, *words):
    words = ("train", *words, "-o", model, "-q")
    plain = run(*words, status=3)
    assert mpich.plain(3, *words, status=3).err == plain.err and not model.exists()
    return complaint(plain)


@pytest.mark.parametrize("places", [[3], [150], [300], [160, 290]], ids=str)
def test_the_first_bad_rating_is_named(mpich, tmp_path, model, places):
    lines = ["u,i,good" if at in places else line for at, line in enumerate(RATINGS, 1)]
    said = assert_same_refusal(mpich, model, "mf", write(tmp_path / "bad.csv", lines))
    assert f'bad.csv:{places[0]}: "good"' in said


@pytest.mark.parametrize(
    ("kind", "name", "lines", "bad"),
    [
        (
            "mf",
            "quoted.csv",
            [row.replace("i", '"i\n\n').replace(",", '",').replace('"', "", 1) for row in RATINGS],
            "u,i",
        ),
        ("mf", "unclosed.csv", RATINGS, 'u,"i,1'),
        ("kmeans", "table.csv.gz", NUMBERS, "1,2"),
        ("kmeans", "rows.svm", LIBSVM, "1 3:x"),
    ],
    ids=["quoted line ends", "an open quote", "gzip", "libsvm"],
)
def test_a_bad_line_in_the_last_share(mpich, tmp_path, model, kind, name, lines, bad):
    number = "\n".join(lines[:-3]).count("\n") + 2
    data = write(tmp_path / name, [*lines[:-3], bad, *lines[-3:]])
    assert f"{name}:{number}: " in assert_same_refusal(mpich, model, kind, data)


def test_a_bad_line_in_a_later_file(mpich, tmp_path, model):
    files = write(tmp_path / "a.csv", RATINGS[:100]), write(tmp_path / "b.csv", [*RATINGS, "u,i,good"])
    assert "b.csv:301: " in assert_same_refusal(mpich, model, "mf", *files)


def test_a_missing_part(mpich, tmp_path, model):
    write(tmp_path / "part-0", RATINGS)
    done = mpich.plain(2, "train", "mf", tmp_path / "part-%d", "-o", model, "-q", status=3)
    assert "part-1: cannot open" in complaint(done) and "(rank 1 on " in done.err


@pytest.mark.parametrize("name", ["-", "pipe"])
def test_a_pipe_cannot_be_shared(mpich, tmp_path, model, name):
    """Nobody writes to the named pipe, so opening it would wait for ever."""
    os.mkfifo(tmp_path / "pipe")
    done = mpich.plain(2, "train", "kmeans", name, "-o", model, status=3, cwd=tmp_path)
    assert "only regular files" in complaint(done)


@pytest.mark.parametrize("flag", ["--labels", "--names"])
def test_a_side_file_cannot_be_standard_input(mpich, tmp_path, model, flag):
    """Only rank 0 has it, and MPICH leaves the others' open and silent."""
    words = ("train", "kmeans", write(tmp_path / "rows.csv", ["1,2", "3,1"]), "-k", 2, "-q", "-o", model, flag, "-")
    done = mpich.plain(2, *words, stdin=b"a\nb\n", env={"MPIEXEC_TIMEOUT": "20"}, status=3)
    assert "<stdin>" in complaint(done)


def test_file_order_needs_one_process(mpich, small, model):
    done = mpich.plain(2, "train", "mf", small, "-o", model, "-q", "--order", "file", status=2)
    assert "run it as one process" in complaint(done) and not model.exists()


def test_an_output_inside_the_data_folder(mpich, shards):
    words = ("train", "mf", shards, "-o", shards / "model.rowfit")
    plain = run(*words, status=2)
    assert "would be read as data" in complaint(plain)
    assert mpich.plain(2, *words, status=2).err == plain.err and not (shards / "model.rowfit").exists()


def test_an_output_that_is_one_of_the_parts(tmp_path):
    parts = [write(tmp_path / f"part-{number}", RATINGS) for number in range(2)]
    run("train", "mf", tmp_path / "part-%d", "-o", parts[1], status=2)
    assert parts[1].read_bytes() == parts[0].read_bytes()


def test_a_missing_module(mpich, small, model):
    """With no MPI the processes cannot agree on one to speak."""
    done = mpich.plain(2, "train", "mf", small, "-o", model, env={"ROWFIT_MPI": "absent"}, status=1)
    (line,) = set(done.err.splitlines())
    assert "cannot load the module" in line and "librowfit-absent.so" in line and not model.exists()


def test_the_launcher_of_another_mpi(mpi, small, model):
    other = (OPENMPI if mpi is MPICH else MPICH).require()
    env = other.env | other.known_leaks | {"ROWFIT_MPI": other.name}
    done = mpi.plain(2, "train", "mf", small, "-o", model, env=env, status=1)
    assert "the launcher started 2 processes, but MPI sees 1" in done.err and not model.exists()


@pytest.mark.parametrize("env", [{"SLURM_STEP_NUM_TASKS": "4"}, {"PMIX_RANK": "0"}], ids=["srun", "pmix"])
def test_a_launcher_that_names_no_mpi(small, small_model, model, env):
    assert "does not name its MPI" in complaint(run("train", "mf", small, "-o", model, env=env, status=1))
    assert train(small, model, "-k", 5, env=env | {"ROWFIT_MPI": "none"}) == small_model.read_bytes()


@pytest.mark.parametrize("env", [{}, {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1"}, {"PMI_SIZE": "1"}], ids=str)
def test_a_lone_process_loads_no_mpi(small, model, env):
    loaded = run("train", "mf", small, "-o", model, *MF, env=env | {"LD_DEBUG": "files"}).err
    assert "file=libc.so" in loaded and not re.search(r"file=\S*(libmpi|librowfit-)", loaded)


def run_two(mpich, first, second, **options):
    """A job of two processes, each with its own working directory and words."""
    (here, *words), (there, *others) = first, second
    program = (mpich.mpiexec, *mpich.flags, "-n", 1, "-wdir", here, ROWFIT, *words, ":")
    return run("-n", 1, "-wdir", there, ROWFIT, *others, program=program, env=mpich.env, **options)


@pytest.fixture
def hosts(tmp_path):
    """Two folders with equal copies of a file that takes more than one read to compare."""
    text = "".join(f"u{at % 101}\t{at // 101:0200}\t{1 + at % 5}\n" for at in range(12_000))
    for name in ("here", "there"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "data.tsv").write_text(text)
    return tmp_path / "here", tmp_path / "there"


def test_copies_of_the_data_must_be_equal(mpich, hosts, model):
    here, there = hosts
    words = ("train", "mf", "data.tsv", *MF, "-q", "-o", "model.rowfit")
    run_two(mpich, (here, *words), (there, *words))
    assert (here / "model.rowfit").read_bytes() == train(here / "data.tsv", model, *MF)
    assert not (there / "model.rowfit").exists()

    text = bytearray((there / "data.tsv").read_bytes())
    text[text.index(b"\t3\n", len(text) // 2) + 1] = ord("4")
    (there / "data.tsv").write_bytes(text)
    done = run_two(mpich, (here, *words), (there, *words), status=3)
    assert "data.tsv: the processes see different content" in complaint(done)


@pytest.mark.parametrize(
    ("second", "status", "wanted"),
    [
        ("mf a.csv --seed 1", 1, "--seed differs between the processes"),
        ("mf a.csv --no-header", 1, "--header differs between the processes"),
        ("mf a.csv a.csv", 3, "different numbers of files"),
        ("mf a.csv --valid a.csv", 1, "not doing the same work"),
        ("kmeans a.csv", 1, "not doing the same work"),
        ("mf a.csv --sed 1", 2, "--sed"),
    ],
)
def test_processes_with_different_words(mpich, tmp_path, model, second, status, wanted):
    write(tmp_path / "a.csv", RATINGS)
    rest = ("-q", "-o", model)
    done = run_two(
        mpich, (tmp_path, "train", "mf", "a.csv", *rest), (tmp_path, "train", *second.split(), *rest), status=status
    )
    assert wanted in complaint(done) and not model.exists()


def test_a_gap_among_the_parts_is_refused(tmp_path, model):
    for number in (0, 1, 3):
        (tmp_path / f"part-{number}").write_text(f"u{number},i,4\n")
    assert "part-3: part 2 is missing" in run("train", "mf", tmp_path / "part-%d", "-o", model, status=3).err


@pytest.mark.parametrize("headers", [("x,y", None, None, "y,x"), (None, "x,y", "y,x")])
def test_headers_that_differ_are_refused_wherever_they_stand(mpich, tmp_path, model, headers):
    rows = [f"{at},{at % 3}" for at in range(1, 9)]
    files = [write(tmp_path / f"{at}.csv", [header] * bool(header) + rows) for at, header in enumerate(headers)]
    words = ("train", "kmeans", *files, "-o", model, "-q", *KMEANS)
    said = complaint(run(*words, status=3))
    assert f"{files[-1]}: its header differs" in said
    assert complaint(mpich.plain(2, *words, status=3)) == said


@pytest.mark.parametrize(("flag", "count"), [("--names", 11), ("--labels", 61)])
def test_side_files_that_differ_between_processes(mpich, tmp_path, model, flag, count):
    words = ("train", "kmeans", write(tmp_path / "rows.csv", NUMBERS), "-o", model, "-q", *KMEANS, flag, "side")
    for name in "ab":
        (tmp_path / name).mkdir()
        write(tmp_path / name / "side", [f"{name}{at % 11}" for at in range(count)])
    first = (*mpich.flags, "-n", 1, "-wdir", tmp_path / "a", ROWFIT, *words)
    done = run(
        *first, ":", "-n", 1, "-wdir", tmp_path / "b", ROWFIT, *words, program=[mpich.mpiexec], env=mpich.env, status=1
    )
    assert f"different {flag[2:]}" in complaint(done)


def test_a_launched_process_has_no_standard_input(mpich, tmp_path, model):
    words = ("train", "kmeans", write(tmp_path / "words.txt", DOCUMENTS), "-o", model, "--stop-words", "-")
    assert "<stdin>" in complaint(mpich.launch(1, *words, stdin=b"w1\n", status=3))


def test_a_launcher_that_gives_no_count(mpich, small, model):
    command = (mpich.mpiexec, *mpich.flags, "-pmi-port", "-localhost", "127.0.0.1", "-n", 2, ROWFIT)
    assert report("train", "mf", small, "-o", model, *MF, program=command, env=mpich.env)["processes"] == 2
