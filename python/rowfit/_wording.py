"""The library's messages name flags. Python's name its parameters."""

import functools
import re

from rowfit._structs import Option
from rowfit._tables import FLAG, choices_of, table_of

PARAMETERS = {
    "clusters": "n_clusters",
    "from": "warm_start",
    "restarts": "n_init",
    "seed": "random_state",
    "threads": "n_jobs",
    "top": "n",
    "units": "n_components",
}
TABLES = (
    *("input", "context", "feature", "train"),
    *("recommender", "mf", "mf_recommend", "kmeans", "perceptron", "rfn", "embed", "predictor"),
)
# Users' text stands in quotes, and is matched only to be passed over.
FLAG_AND_WORD = re.compile(r'"[^"]*"|(?<![^ (])--([a-z][a-z0-9-]*)(?: (\w+(?:\.\d+)?))?')


def parameter_of(option: str) -> str:
    name = option.replace("-", "_")
    return PARAMETERS.get(name, name)


@functools.cache
def _rows() -> dict[str, Option]:
    return {name: row for kind in TABLES for name, row in table_of(kind)[1].items()}


def _as_argument(found: re.Match[str]) -> str:
    flag, word = found.groups()
    if not flag:
        return found[0]
    is_negated = flag.startswith("no-")
    flag = flag.removeprefix("no-")
    name, row, rest = parameter_of(flag), _rows().get(flag.replace("-", "_")), f" {word}" if word else ""
    if row is not None and row.type == FLAG:
        return f"{name}{rest}" if word == "must" else f"{name}={not is_negated}{rest}"
    if word and word[0].isdigit():
        return f"{name}={word}"
    if word == "none" or (row is not None and word in choices_of(row)):
        return f'{name}="{word}"'
    return f"{name}{rest}" if "_" in name or found.start() == 0 else f"{name}={rest}"


def in_python(message: str) -> str:
    """A flag with its value becomes an argument, such as layout="wide"."""
    return FLAG_AND_WORD.sub(_as_argument, message)
