"""The installed files, used from outside the checkout."""

import os
import re
import shutil
from pathlib import Path

import pytest
from helpers import BUILD, ROOT, need, run

pytestmark = pytest.mark.release_build
HERE = Path(__file__).parent
CC = os.environ.get("CC", "cc")


def tool(name, *words, **options):
    return run(*words, program=[need(Path(shutil.which(name) or name))], **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged for one place, then moved to another."""
    folder = tmp_path_factory.mktemp("install")
    tool("cmake", "--install", BUILD, "--prefix", "/opt/first", env={"DESTDIR": str(folder)})
    return (folder / "opt/first").rename(folder / "moved")


def libraries(prefix):
    return next(prefix.rglob("librowfit.a")).parent


def needed(program):
    return re.findall(r"NEEDED.*\[(.*)\]", tool("readelf", "-d", program).out)


def fits_a_line(mpich, program, **options):
    """Under a launcher, so that it must find the module."""
    done = mpich.plain(2, program=program, cwd=program.parent, **options)
    return done.out.startswith("y = ") and "points 100000 to 199999" in done.err


@pytest.mark.parametrize(
    ("package", "is_shared"),
    [
        ("rowfit", True),
        pytest.param("rowfit-static", False, marks=pytest.mark.slow),
        pytest.param("rowfit --static", False, marks=pytest.mark.slow),
    ],
)
def test_pkg_config(prefix, mpich, tmp_path, package, is_shared):
    env = {"PKG_CONFIG_PATH": str(libraries(prefix) / "pkgconfig")}
    flags = tool("pkg-config", "--cflags", "--libs", *package.split(), env=env).out.split()
    if not is_shared:
        flags = ["-l:librowfit.a" if flag == "-lrowfit" else flag for flag in flags]
    tool(CC, prefix / "share/doc/rowfit/examples/regression.c", *flags, "-o", tmp_path / "line")
    assert ("librowfit.so.0" in needed(tmp_path / "line")) == is_shared
    assert fits_a_line(mpich, tmp_path / "line", env={"LD_LIBRARY_PATH": str(libraries(prefix))} if is_shared else {})


def test_find_package(prefix, mpich, tmp_path):
    shutil.copy(ROOT / "examples/regression.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.18)
        project(line C)
        find_package(rowfit 99 QUIET)
        if(rowfit_FOUND)
          message(FATAL_ERROR "the version is ignored")
        endif()
        find_package(rowfit 0.1 REQUIRED)
        find_package(rowfit REQUIRED)
        foreach(library rowfit static)
          add_executable(with_${library} regression.c)
          target_link_libraries(with_${library} rowfit::${library})
        endforeach()
        """
    )
    tool("cmake", "-S", tmp_path, "-B", tmp_path / "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    tool("cmake", "--build", tmp_path / "out")
    for library in ("rowfit", "static"):
        program = tmp_path / f"out/with_{library}"
        assert ("librowfit.so.0" in needed(program)) == (library == "rowfit")
        assert fits_a_line(mpich, program)


def test_the_program_finds_its_modules(prefix, mpi, small, small_model, model):
    mpi.plain(2, "train", "mf", small, "-k", 5, "-o", model, program=prefix / "bin/rowfit")
    assert model.read_bytes() == small_model.read_bytes()


def test_no_run_path_names_the_working_directory_or_the_build(prefix):
    for file in (prefix / "bin/rowfit", libraries(prefix) / "librowfit.so", BUILD / "rowfit"):
        folders = re.search(r"RUNPATH.*\[(.*)\]", tool("readelf", "-d", file).out)[1].split(":")
        assert all(folder.startswith(("$ORIGIN", "/")) and str(BUILD) not in folder for folder in folders)


@pytest.mark.parametrize(("compiler", "language", "standard"), [(CC, "c", "c11"), ("g++", "c++", "c++11")])
def test_each_header_compiles_alone(prefix, compiler, language, standard):
    headers = sorted((prefix / "include/rowfit").iterdir())
    assert [header.name for header in headers] == sorted(os.listdir(ROOT / "include/rowfit"))
    flags = ("-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-std={standard}", "-x", language)
    tool(compiler, *flags, "-I", prefix / "include", *headers)
    assert [header.name for header in headers if 'extern "C"' not in header.read_text()] == ["rowfit.h"]


def helps(*words):
    """The words and the help of this command, and of each below it."""
    text = run(*words, "--help").out
    yield words, text
    for choice in choices_in(text):
        yield from helps(*words, choice)


def choices_in(text):
    return re.findall(r"^  ([a-z]+) ", text, re.M) if "--help' lists the options" in text else []


def flags_in(text):
    flags = set()
    for letter, negatable, name in re.findall(r"^  (?:(-\w), |    )--(\[no-\])?(\S+)", text, re.M):
        flags |= {letter, f"--{name}", negatable and f"--no-{name}"} - {""}
    return flags


def test_the_pages_say_all_that_the_help_does(prefix):
    commands = {"-".join(("rowfit", *words)) + ".1": text for words, text in helps()}
    folder = prefix / "share/man/man1"
    assert set(os.listdir(folder)) == set(commands) >= {"rowfit.1", "rowfit-train.1", "rowfit-train-mf.1"}
    for name, text in commands.items():
        done = tool("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n", folder / name)
        assert done.err == ""
        page = " ".join(done.out.split())
        for line in text.splitlines():
            if line.startswith(("  ", "Example: ")):
                assert " ".join(line.removeprefix("Example: ").split()) in page, name


def test_the_help_of_each_option_stands_alone():
    """Python's reference shows it without its neighbours."""
    for words, text in helps():
        found = re.findall(r"^  (?:-\w, |    )--.*?  +(.*?)(?: \(default: .*\))?$", text, re.M)
        assert len(set(found)) == len(found) and bool(found) != bool(choices_in(text)), words
        assert [own for own in found if re.match(r"(and|of|its|that|such as|the same|a name)\b", own)] == []


def test_pages_that_cannot_be_written(small):
    assert "cannot write" in run("manual", small, status=1).err
    assert "cannot make this folder" in run("manual", small / "man1", status=1).err


def completions(shell, prefix, folder, lines):
    """What a real shell offers when Tab is pressed at the end of each line."""
    script = {"bash": "bash-completion/completions/rowfit", "zsh": "zsh/site-functions"}[shell]
    need(Path(shutil.which(shell) or shell))
    done = tool("zsh", "-f", HERE / "press-tab.zsh", shell, prefix / "share" / script, *lines, cwd=folder)
    return dict(zip(lines, (set(offer.split()) for offer in done.out.splitlines()), strict=True))


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completions(prefix, tmp_path, shell):
    files = {"ratings.csv", "movies.rowfit"}
    for name in files:
        (tmp_path / name).touch()
    expected = {
        "rowfit tra": {"train", "transform"},
        "rowfit --v": {"--version"},
        "rowfit train mf ": files,
        "rowfit train mf --implicit rat": {"ratings.csv"},
        "rowfit train mf ratings.csv -o mo": {"movies.rowfit"},
        "rowfit train mf --rule ": {"default", "plain"},
        "rowfit train mf --rule=": {"default", "plain"},
        "rowfit train mf --rule=p": {"plain"},
        "rowfit train mf --valid=r": {"ratings.csv"},
        "rowfit train mf -k ": set(),
        "rowfit train mf --user-column ": set(),
        "rowfit train kmeans --init r": {"random", "ratings.csv"},
        "rowfit train rfn --device ": {"cpu", "cuda"},
        "rowfit recommend --user 1 --use": {"--user", "--user-column"},
        "rowfit launch --mpiexec readel": {"readelf"},
        "rowfit launch -n 2 -- ": {"train"},
        "rowfit launch -n 2 -- train k": {"kmeans"},
        "rowfit launch -n 2 -- train kmeans --metric ": {"cosine", "euclidean"},
        "rowfit nonsense ": set(),
    }
    for words, text in helps():
        line = " ".join(("rowfit", *words, "" if choices_in(text) else "-"))
        expected[line] = set(choices_in(text)) or flags_in(text)
    assert completions(shell, prefix, tmp_path, expected) == expected


@pytest.mark.slow
def test_the_deb(mpich, small, small_model, model, tmp_path):
    need(Path("/usr/bin/dpkg-shlibdeps"))
    tool("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("rowfit_*.deb")
    depends = {each.split()[0] for each in tool("dpkg-deb", "-f", package, "Depends").out.split(",")}
    assert depends >= {"libc6", "libjansson4", "libisal2", "libopenblas0"}
    assert not re.search("mpi|cu(da|blas)|nvidia", " ".join(depends))
    tool("dpkg-deb", "-x", package, tmp_path)
    for file in ("man/man1/rowfit-train-mf.1.gz", "zsh/vendor-completions/_rowfit", "doc/rowfit/copyright"):
        assert (tmp_path / "usr/share" / file).is_file()
    mpich.plain(2, "train", "mf", small, "-k", 5, "-o", model, program=tmp_path / "usr/bin/rowfit")
    assert model.read_bytes() == small_model.read_bytes()


def test_every_example_is_run_by_some_test():
    tests = "".join(file.read_text() for file in HERE.glob("test_*.py"))
    assert set(re.findall(r'BUILD / "example_(\w+)"', tests)) == {file.stem for file in ROOT.glob("examples/*.c")}
