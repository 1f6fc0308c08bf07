"""Digests that change whenever a value does: a table, a model's settings, or the code that it runs.

Installed libraries are known by name. A user's own classes and functions are known by their compiled code
and by the values that it refers to, so an edit in a notebook or a script is noticed.
"""

import copyreg
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from hashlib import sha256
from inspect import signature
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, type(...), np.generic, np.dtype)
# Entries of a class that Python or scikit-learn fill in as it is used, or that can't affect a fit.
_BOOKKEEPING = {"__dict__", "__weakref__", "__doc__", "__slotnames__", "__firstlineno__", "_abc_impl"}
_BOOKKEEPING |= {"__annotations__", "__dataclass_fields__", "__dataclass_params__", "__orig_bases__"}
# Values that are the default in some releases of scikit-learn, and give the default's fit in the others.
_DEFAULT_ELSEWHERE: dict[str, dict[str, list[Any]]] = {
    "Pipeline": {"transform_input": [None, ("X_val",)]},
    "LogisticRegression": {"C": [1.0], "solver": ["lbfgs"]},
    **{f"{name}Regressor": {"solver": ["lbfgs"]} for name in ("Gamma", "Poisson", "Tweedie")},
}


def fingerprint(value: Any) -> str | None:
    """A digest that is equal for equal values, in any process and under any release of the libraries."""
    return Fingerprints(versions=False).of(value)


class Fingerprints:
    """Digests of values, remembered for as long as this object lives.

    With `versions`, they also change with the release of any library that a value comes from.
    """

    def __init__(self, *, versions: bool = True) -> None:
        self._versions = versions
        self._known: dict[int, tuple[Any, bytes]] = {}  # holding the value keeps its address unique
        self._open: list[int] = []

    def of(self, value: Any) -> str | None:
        """The value's digest; None if it holds something that can't be read, such as an open file."""
        try:
            return self._digest(value).hex()
        except Exception:
            return None

    def _digest(self, value: Any) -> bytes:
        if isinstance(value, _PLAIN) and type(value).__module__.partition(".")[0] in ("builtins", "numpy"):
            return sha256(f"{type(value).__name__} {value!r}".encode()).digest()
        if id(value) in self._open:  # it refers to itself
            return b"%32d" % (len(self._open) - self._open.index(id(value)))
        if id(value) not in self._known:
            self._open.append(id(value))
            try:
                digest = sha256(_name_of(type(value))[1].encode())
                for part in self._parts(value):
                    digest.update(self._digest(part))
            finally:
                self._open.pop()
            self._known[id(value)] = (value, digest.digest())
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if kind in (list, tuple):
            yield from value
        elif kind is dict:
            yield from value.items()
        elif kind in (set, frozenset):
            yield from sorted(map(self._digest, value))
        elif kind in (np.ndarray, np.memmap):
            yield value.dtype, value.shape
            yield _objects(value) if value.dtype.hasobject else _array_digest(value)
        elif _package(kind) == "scipy" and hasattr(value, "tocsr"):
            rows = value.tocsr()
            yield value.shape, rows.data, rows.indices, rows.indptr
        elif _package(kind) == "pandas" and kind.__name__ == "Index":
            yield value.names, value.to_numpy()
        elif _package(kind) == "sklearn" and hasattr(value, "get_params"):
            yield kind, _stated(value)
        elif _package(kind) in ("pandas", "polars") and kind.__name__ == "DataFrame":
            yield kind, list(value.columns), list(map(repr, value.dtypes))
            yield np.asarray(getattr(value, "index", ()))
            for name in value.columns:
                yield value[name].to_numpy(), list(getattr(value[name].dtype, "categories", ()))
        elif isinstance(value, type | FunctionType | BuiltinFunctionType | ModuleType | CodeType):
            yield from _code_parts(value, self._versions)
        elif isinstance(value, MethodType):
            yield value.__func__, value.__self__
        elif isinstance(value, property | cached_property | staticmethod | classmethod):
            yield [getattr(value, name, None) for name in ("fget", "fset", "func", "__func__")]
        else:  # whatever pickling would keep
            reduce = copyreg.dispatch_table.get(kind)
            kept = reduce(value) if reduce else value.__reduce_ex__(4)
            yield kind, getattr(value, "__wrapped__", None)
            yield kept if isinstance(kept, str) else [_unrolled(part) for part in kept]


def _package(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def _name_of(value: Any) -> tuple[str, str]:
    """The module and name by which a class or function is known.

    Seals hold these digests, so a class of foldwise's is known by its `stored_name`, wherever it now lives.
    """
    module = value.__module__ or "builtins"
    if module.startswith("foldwise.") and isinstance(value, type) and "stored_name" in vars(value):
        module, _, name = vars(value)["stored_name"].rpartition(".")
        return module, name
    return module, value.__qualname__


def _stated(estimator: Any) -> list[tuple[str, Any]]:
    """An estimator's attributes, without the settings left at their defaults, to which a release may add."""
    defaults = {name: parameter.default for name, parameter in signature(type(estimator)).parameters.items()}
    elsewhere = _DEFAULT_ELSEWHERE.get(type(estimator).__name__, {})
    attributes = dict(vars(estimator))
    if handed_on := attributes.get("estimator_params"):  # what a forest gives its trees; 1.10 added a name
        attributes["estimator_params"] = tuple(name for name in handed_on if name != "categorical_features")
    return [
        (name, value)
        for name, value in sorted(attributes.items())
        if not (name in defaults and isinstance(value, _PLAIN) and repr(value) == repr(defaults[name]))
        and not (name in elsewhere and repr(value) in map(repr, elsewhere[name]))
    ]


def _objects(array: Any) -> str | list[Any]:
    """An object array's items: as one repr if they are plain values, whose repr is sure to be complete."""
    items = array.ravel().tolist()
    return repr(items) if {*map(type, items)} <= {str, int, float, bool, type(None)} else list(items)


def _array_digest(array: Any) -> bytes:
    """An array's digest, a block of rows at a time, so that no layout in memory needs a whole copy."""
    digest = sha256()
    array = np.atleast_1d(array)
    step = max(1, 2**20 // max(1, array[:1].size))
    for start in range(0, len(array), step):
        digest.update(array[start : start + step].tobytes())
    return digest.digest()


def _unrolled(part: Any) -> Any:
    return list(part) if isinstance(part, Iterator) else part


def _code_parts(value: Any, versions: bool) -> Iterator[Any]:
    if isinstance(value, CodeType):
        yield value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable
        return
    if isinstance(value, ModuleType):
        module = value.__name__
        name = None
    else:
        module, name = _name_of(value)
    own = not _is_library(module)
    public = [part for part in module.split(".") if own or not part.startswith("_")]  # the rest may move
    yield public, name, _version(module) if versions and not own else None
    if isinstance(value, FunctionType):
        # Even a library's function may be a wrapper that closes over the user's.
        wraps = own or "<locals>" in value.__code__.co_qualname
        yield [cell.cell_contents for cell in value.__closure__ or ()] if wraps else None
        if own:
            yield value.__code__, value.__defaults__, value.__kwdefaults__
            yield from _referred(value)
    elif isinstance(value, BuiltinFunctionType):
        yield value.__self__
    elif own and isinstance(value, type):
        yield value.__bases__
        yield {name: entry for name, entry in sorted(vars(value).items()) if _is_behaviour(name, entry)}
    elif own and isinstance(value, ModuleType):
        yield Path(str(value.__file__)).read_bytes() if getattr(value, "__file__", None) else None


def _is_behaviour(name: str, entry: Any) -> bool:
    return name not in _BOOKKEEPING and type(entry).__name__ not in ("RequestMethod", "member_descriptor")


def _referred(function: FunctionType) -> Iterator[Any]:
    """The globals that a function names, and what it names in the user's own modules."""
    names = sorted(set(_names(function.__code__)))
    spaces = [function.__globals__, {name: sys.modules[name] for name in _imported(function.__code__)}]
    seen = set()
    for space in spaces:
        for name in names:
            if name in space:
                yield name, (value := space[name])
                if isinstance(value, ModuleType) and value not in seen and not _is_library(value.__name__):
                    seen.add(value)
                    spaces.append(vars(value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _imported(code: CodeType) -> Iterator[str]:
    """The modules that the code imports as it runs, loaded now so that they can be read."""
    from dis import get_instructions
    from importlib import import_module

    for instruction in get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            yield import_module(instruction.argval).__name__
        elif isinstance(instruction.argval, CodeType):
            yield from _imported(instruction.argval)


@cache
def _is_library(module: str) -> bool:
    """Whether a module is installed, and not the user's own."""
    package = module.partition(".")[0]
    folders = Path(getattr(sys.modules.get(package), "__file__", None) or "").parts
    installed = "site-packages" in folders or "dist-packages" in folders
    return installed or package == "foldwise" or package in sys.stdlib_module_names


@cache
def _version(module: str) -> str:
    from importlib.metadata import packages_distributions, version

    package = module.partition(".")[0]
    if package == "foldwise":  # in a checkout, the source that predicts changes more often than the version
        folders = (Path(__file__).parents[1] / name for name in ("engines", "models", "running"))
        files = sorted(file for folder in folders for file in folder.rglob("*.py"))
        return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    if package in sys.stdlib_module_names:
        return str(sys.version_info[:2])
    stated = getattr(sys.modules[package], "__version__", None)
    return str(stated or [version(name) for name in packages_distributions().get(package, [])])
