"""Writes api.md from the docstrings of what `phonotrace` exports: `python docs/make_api.py`.

Signatures are read from the source text, so the page is the same under every version of Python.
"""

import re
from pathlib import Path

import griffe

import phonotrace

INTRODUCTION = """# API reference

<!-- Written by make_api.py. -->

[Python and the command line](python.md) has worked examples, and the [glossary](glossary.md)
explains the terms. The [config reference](config.md) describes the settings that the front end, the
aligner and the estimators take as keywords.
"""
STARS = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}


def markdown(text):
    """Docstring prose, with reStructuredText's code and doctest examples as Markdown's."""
    text = re.sub(r":\w+:`~?([^`]+)`", r"`\1`", text)
    text = re.sub(r"(?<!`)``([^`]+)``", r"`\1`", text)
    text = re.sub(r" +# doctest:.*", "", text)
    return re.sub(r"(?m)^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", text)


def entry(item):
    """One parameter, attribute, returned value or error, as a list item."""
    name = getattr(item, "name", "")
    label = f"`{name}`" if name else ""
    if item.annotation:
        label = f"{label} (*{item.annotation}*)" if name else f"*{item.annotation}*"
    text = f"{label}: {markdown(item.description)}" if item.description else label
    return "- " + re.sub(r"\n(?=.)", "\n  ", text.strip())


def section(part):
    """The paragraphs for one section of a numpydoc docstring."""
    if part.kind is griffe.DocstringSectionKind.text:
        return [markdown(part.value)]
    heading = f"**{part.title or part.kind.value.capitalize()}**"
    if part.kind is griffe.DocstringSectionKind.examples:
        return [heading, *(markdown(text) for _, text in part.value)]
    if isinstance(part.value, list):
        return [heading, "\n".join(map(entry, part.value))]
    return [heading, markdown(part.value.description)]


def description(definition):
    if not definition.docstring:
        return []
    # Apart from its definition, a type such as "path-like" stays text and is not read as Python.
    parts = griffe.Docstring(definition.docstring.value).parse("numpy", warnings=False)
    return [paragraph for part in parts for paragraph in section(part)]


def signature(function):
    """How it is called. The types are in the docstring."""
    words = []
    for parameter in function.parameters:
        is_first_keyword = not any(word.startswith("*") for word in words)
        if parameter.kind is griffe.ParameterKind.keyword_only and is_first_keyword:
            words.append("*")
        if parameter.kind in STARS:
            words.append(STARS[parameter.kind] + parameter.name)
        elif parameter.default is not None:
            words.append(f"{parameter.name}={parameter.default}")
        elif parameter.name not in ("self", "cls"):
            words.append(parameter.name)
    return f"`{function.name}({', '.join(words)})`"


def documented_members(owner):
    """A class's own public methods and properties that have docstrings."""
    return [
        member
        for member in owner.members.values()
        if not member.is_alias and not member.name.startswith("_") and member.docstring
    ]


def documented_bases(owner):
    return [base for base in owner.mro() if base.docstring]


def returned_classes(function, package):
    """The package's own classes that the function's return annotation names."""
    if not function.is_function or not isinstance(function.returns, griffe.Expr):
        return []
    names = [each for each in function.returns.iterate(flat=True) if isinstance(each, griffe.Expr)]
    paths = [name.canonical_path.partition(".") for name in names]
    found = [package[path] for root, _, path in paths if root == package.name]
    return [each for each in found if each.is_class and each.docstring]


def related(definition, package):
    """The classes that it inherits methods from, and those that it or its methods return."""
    if not definition.is_class:
        return returned_classes(definition, package)
    members = documented_members(definition)
    returned = [each for member in members for each in returned_classes(member, package)]
    return documented_bases(definition) + returned


def link(definition):
    return f"[`{definition.name}`](#{definition.name.lower()})"


def chapter(definition):
    paragraphs = [f"## {definition.name}"]
    if definition.is_function:
        return [*paragraphs, signature(definition), *description(definition)]
    paragraphs += description(definition)
    if bases := documented_bases(definition):
        paragraphs.append(f"It also has the methods of {' and '.join(map(link, bases))}.")
    for member in documented_members(definition):
        paragraphs.append(f"### {definition.name}.{member.name}")
        if member.is_function:
            paragraphs.append(signature(member))
        paragraphs += description(member)
    return paragraphs


def page():
    package = griffe.load("phonotrace", search_paths=[Path(phonotrace.__file__).parents[1]])
    exported = [
        package[f"{getattr(phonotrace, name).__module__}.{name}".removeprefix("phonotrace.")]
        for name in phonotrace.__all__
    ]
    definitions = list(exported)
    for definition in definitions:  # the list grows, so a related class's relations come too
        for other in related(definition, package):
            if other.canonical_path not in [each.canonical_path for each in definitions]:
                definitions.append(other)
    paragraphs = [
        INTRODUCTION.strip(),
        f"`phonotrace` exports {', '.join(map(link, exported))}.",
        f"They return or inherit from {', '.join(map(link, definitions[len(exported) :]))}.",
    ]
    for definition in definitions:
        paragraphs += chapter(definition)
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), "utf-8")
