"""A Griffe extension that completes each estimator's docstring for the Python reference.

It adds the docstrings of the estimator's base classes, and a table of its parameters. A parameter is described by the
docstring of its field if it has one, and otherwise by the library's option tables, which `--help` prints too. So this
needs a built library, in the folder that ROWFIT_HOME names.
"""

import html
import sys
from pathlib import Path
from typing import Any

import griffe

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

from rowfit._options import read_options  # noqa: E402
from rowfit._structs import Option  # noqa: E402
from rowfit._tables import CHOICE, choices_of, table_of  # noqa: E402
from rowfit._wording import in_python, parameter_of  # noqa: E402

SHARED_TABLES = ("template", "feature", "train", "context")
ATTRIBUTES = "\n\nAttributes:\n"
Options = dict[str, tuple[Option, object]]


def fields_of(cls: griffe.Class) -> dict[str, griffe.Attribute]:
    """The parameters that a dataclass declares itself."""
    return {
        name: member
        for name, member in cls.members.items()
        if isinstance(member, griffe.Attribute) and not name.startswith("_") and "property" not in member.labels
    }


def worded(text: bytes) -> str:
    return html.escape(in_python(text.decode()), quote=False).replace("[", r"\[").replace("*", r"\*")


def options_of(table: str) -> Options:
    """A model's options with their defaults, by their parameters' names, in the order of `--help`."""
    options: Options = {}
    for kind in (table, *SHARED_TABLES):
        defaults = read_options(kind)
        for name, option in table_of(kind)[1].items():
            options.setdefault(
                parameter_of(name), (option, worded(option.automatic) if option.automatic else defaults[name])
            )
    return options


def describe(field: griffe.Attribute, option: Option | None = None, default: object = None) -> str:
    if field.docstring:
        text = " ".join(field.docstring.value.split())
    elif option:
        text = worded(option.help)
        text = f"{text[0].upper()}{text[1:]}."
    else:
        raise ValueError(f"{field.path} needs a docstring, because no option of the library describes it")
    if option and option.type == CHOICE:
        text += " Choices: " + ", ".join(f'`"{choice}"`' for choice in choices_of(option)) + "."
    if default is not None and str(field.value) == "None" and "default" not in text:
        text += f" Default: {default}."
    return text


def parameter_table(fields: dict[str, griffe.Attribute], options: Options) -> str:
    names = [*(name for name in options if name in fields), *(name for name in fields if name not in options)]
    rows = (f"| `{name}={fields[name].value}` | {describe(fields[name], *options.get(name, ()))} |" for name in names)
    return "\n".join(["**Parameters:**\n", "| Name | Description |", "|---|---|", *rows])


def complete(estimator: griffe.Class) -> None:
    classes = [estimator, *estimator.mro()]
    fields = {name: field for cls in reversed(classes) for name, field in fields_of(cls).items()}
    parts = [cls.docstring.value.partition(ATTRIBUTES) for cls in classes if cls.docstring]
    # The summary line of a base class is for readers of the source.
    texts = [parts[0][0], *(text.partition("\n\n")[2] for text, _, _ in parts[1:])]
    table = parameter_table(fields, options_of(str(estimator["_table"].value).strip("'")))
    attributes = "\n".join(listed for _, _, listed in parts if listed)
    assert estimator.docstring
    estimator.docstring.value = "\n\n".join(filter(None, [*texts, table])) + ATTRIBUTES + attributes


class Estimators(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **kwargs: Any) -> None:
        public = (pkg[str(name)] for name in pkg.exports or ())
        estimators = [member.final_target for member in public if member.is_class and "_table" in member.all_members]
        for estimator in estimators:
            complete(estimator)
        # The table has replaced the fields, which would otherwise be listed again among the methods.
        for estimator in estimators:
            for cls in (estimator, *estimator.mro()):
                for name in fields_of(cls):
                    cls.del_member(name)
