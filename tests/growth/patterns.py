"""Finds the regular expressions of some packages, and the repetitive texts that could make each one slow."""

import ast
import builtins
import importlib
import inspect
import pkgutil
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from re import _compiler, _parser
from typing import NamedTuple

EXEMPT = "# Not linear:"  # and the reason, in the lines of a pattern or just above them
FLAGS_AT = {"compile": 1, "split": 3, "sub": 4, "subn": 4}  # the place of the flags among the arguments
FLAGS_AT |= dict.fromkeys(("match", "fullmatch", "search", "findall", "finditer"), 2)
COMMON = " k1\n.K_-\t,é中\r"
MISFIT = "\0\n!a"  # an ending at which nearly any pattern fails, and so goes back


class Use(NamedTuple):
    pattern: re.Pattern
    method: str  # "match", "fullmatch", "search", or "finditer" for all that go through a whole text


class Text(NamedTuple):
    start: str
    repeated: str
    end: str = ""

    def encoded(self, length):
        return self.of(length).encode("latin-1", "replace")

    def of(self, length):
        return self.start + self.repeated * (length // len(self.repeated)) + self.end


def modules_of(*packages):
    found = [importlib.import_module(package) for package in packages]
    for package in list(found):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            # These two run when imported.
            if not module.name.endswith((".__main__", ".migrations.env")):
                found.append(importlib.import_module(module.name))
    return found


def uses_in(modules) -> dict[Use, str]:
    """Each pattern with each way in which it is applied, and where it is written."""
    places, methods, exempt = {}, defaultdict(set), set()
    for module in modules:
        source = inspect.getsource(module) if module.__file__ else ""
        lines = ["", "", *source.split("\n")]  # so that a slice from a line's number starts just above it
        for pattern, method, node, defines in _mentions(ast.parse(source), vars(module)):
            methods[pattern].update([method] if method else [])
            if defines:
                places.setdefault(pattern, f"{module.__name__}:{node.lineno}")
                if any(EXEMPT in line for line in lines[node.lineno : node.end_lineno + 2]):
                    exempt.add(pattern)
    return {
        Use(pattern, method): place
        for pattern, place in places.items()
        if pattern not in exempt
        for method in sorted(methods[pattern] or {"finditer"})
    }


def _mentions(tree, names):
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    for node, parent in parents.items():
        if isinstance(node, ast.Call) and _is_of_re(node.func, names):
            method = None if node.func.attr == "compile" else _method(node.func.attr)
            for pattern in _written_in(node, names):
                yield pattern, method, node, True
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            value = names.get(node.id)
            for pattern in _held(value, re.Pattern):  # a table's may be applied in any way
                yield pattern, None if pattern is value else "finditer", parent, True
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(_named(node, names), re.Pattern):
            attribute = getattr(parent, "attr", "")
            if attribute not in ("pattern", "flags"):
                yield _named(node, names), _method(attribute), node, False


def _is_of_re(function, names):
    return getattr(function, "attr", "") in FLAGS_AT and _named(function.value, names) is re


def _method(name):
    return name if name in ("match", "fullmatch", "search") else "finditer"


def _named(node, names):
    if isinstance(node, ast.Attribute):
        owner = _named(node.value, names)
        return vars(owner).get(node.attr) if inspect.ismodule(owner) else None
    return names.get(node.id) if isinstance(node, ast.Name) else None


def _held(value, kind, depth=4):
    """Also in tables, and in the fields of their rows."""
    if isinstance(value, kind):
        yield value
    elif depth and not isinstance(value, type) and not inspect.ismodule(value):
        if isinstance(value, dict):
            parts = [*value, *value.values()]
        elif isinstance(value, list | tuple | set | frozenset):
            parts = value
        elif inspect.isbuiltin(value):
            parts = [value.__self__]
        else:
            fields = getattr(type(value), "__dataclass_fields__", ())
            parts = [getattr(value, field) for field in fields]
        for part in parts:
            yield from _held(part, kind, depth - 1)


class _StandIn(str):
    """For a local variable, and whatever is got from one."""

    def __getattr__(self, *_):
        return self

    def __call__(self, *_, **__):
        return self


def _written_in(call, names):
    """A local variable in a pattern may hold a word, or any pattern from a table of its module."""
    parts = [call.args[0], *call.args[FLAGS_AT[call.func.attr] :]]
    parts += [keyword.value for keyword in call.keywords if keyword.arg == "flags"]
    mentioned = {node.id for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)}
    local = mentioned - {*names, *vars(builtins)}
    tables = [v for k, v in names.items() if local and isinstance(v, dict | list | tuple) and k.isupper()]
    for text in ["word", *(text for text in _held(tables, str) if set(text) & set("*+|\\"))]:
        scope = names | dict.fromkeys(local, _StandIn(text))
        yield re.compile(*(eval(ast.unparse(part), scope) for part in parts))


def awkward_texts(pattern) -> list[Text]:
    """For each repetition in the pattern: a long run of what it takes, and many starts that lead to it."""
    tree = _parser.parse(pattern.pattern, pattern.flags)
    texts = {}
    for start, body in _repetitions(tree, "", _alphabet(tree)):
        texts[Text(start, body)] = texts[Text(start, body, MISFIT)] = None
        for again in (start, start + body, f"{start}{body} ", f"{start}{body}\n"):
            texts[Text("", again or body, MISFIT)] = None
    return list(texts)


def _repetitions(sequence, start, alphabet) -> Iterator[tuple[str, str]]:
    starts = [start]
    for item in sequence:
        kind, value = item[0].name, item[1]
        if kind.endswith("_REPEAT") and value[1] > 300:
            yield from product(starts, filter(None, _samples(value[2], alphabet)))
        for inner, each in product(_inner(item), starts):
            yield from _repetitions(inner, each, alphabet)
        # Two ways to get here: past all that is optional, and through it.
        ways = _samples([item], alphabet)
        starts = list(dict.fromkeys([starts[0] + ways[0], starts[-1] + (ways[0] or ways[:2][-1])]))


def _inner(item):
    kind, value = item[0].name, item[1]
    if kind == "BRANCH":
        return value[1]
    if kind == "ATOMIC_GROUP":
        return [value]
    return [value[-1]] if kind.endswith("_REPEAT") or kind in ("SUBPATTERN", "ASSERT", "ASSERT_NOT") else []


def _samples(sequence, alphabet) -> list[str]:
    """Some short texts that it matches: the plainest, and those that differ from it in one choice."""
    choices = [_choices(item, alphabet) for item in sequence]
    plain = [each[0] for each in choices]
    others = [
        "".join([*plain[:place], other, *plain[place + 1 :]])
        for place, each in enumerate(choices)
        for other in each[1:]
    ]
    return list(dict.fromkeys(["".join(plain), *others]))[:8]


def _choices(item, alphabet) -> list[str]:
    kind, value = item[0].name, item[1]
    if kind == "LITERAL":
        return [chr(value)]
    if kind in ("IN", "ANY", "NOT_LITERAL"):
        return [letter for letter in alphabet if _class(item).match(letter)] or [""]
    if kind == "ASSERT_NOT" or (kind == "ASSERT" and value[0] > 0):
        return [""]
    samples = [sample for inner in _inner(item) for sample in _samples(inner, alphabet)] or [""]
    if kind.endswith("_REPEAT"):
        return [sample * value[0] for sample in samples] if value[0] else ["", *samples]
    return samples


def _alphabet(tree):
    """One character for each combination of the pattern's classes that any falls in."""
    classes, letters = [], list(COMMON)
    for item in _items(tree):
        kind, value = item[0].name, item[1]
        if kind in ("IN", "ANY", "NOT_LITERAL"):
            classes.append(item)
        for member, code in value if kind == "IN" else [item]:
            if member.name in ("LITERAL", "NOT_LITERAL", "RANGE"):
                letters.append(chr(code[0] if member.name == "RANGE" else code))
    matchers, kinds = {_class(item) for item in classes}, {}
    for letter in dict.fromkeys(letters):
        kinds.setdefault((*(bool(each.match(letter)) for each in matchers), letter.isalnum()), letter)
    return list(kinds.values())


def _items(sequence):
    for item in sequence:
        yield item
        for inner in _inner(item):
            yield from _items(inner)


def _class(item):
    return _compiled_class(item[0], tuple(item[1]) if item[0].name == "IN" else item[1])


@cache
def _compiled_class(kind, value):
    return _compiler.compile(_parser.SubPattern(_parser.State(), [(kind, value)]), re.UNICODE | re.DOTALL)
