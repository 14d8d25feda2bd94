"""Reading gensim's pickles as data. Every name in one becomes an inert stand-in."""

import os
import pickle
import struct
import zipfile
from collections.abc import Callable
from typing import IO, Any, ClassVar

import numpy as np

from fastembed.files.streams import (
    File,
    is_compressed,
    is_local,
    is_path,
    local_path,
    name_of,
    read_up_to,
)
from fastembed.formats.native import DAMAGE_ERRORS

_MODULE_NAMES = {"__builtin__": "builtins", "copy_reg": "copyreg"}
_MOST_DEPTH = 8  # of objects in objects
_MOST_NESTED_VALUES = 256  # of tuples in a tuple


class RefusedPickleError(ValueError, pickle.UnpicklingError):
    pass


class Saved:
    """What a pickle says of an object: its class's name, its arguments and its state."""

    name: ClassVar[str]
    module: ClassVar[str]
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any, **keywords: Any) -> "Saved":
        (made := super().__new__(cls)).arguments = arguments
        return made

    @classmethod
    def of(cls, name: str, state: dict[str, Any]) -> "Saved":
        """Return a stand-in for an object of one of gensim's classes."""
        made: Saved = type("Saved", (cls,), {"module": "gensim.models", "name": name})()
        made.state = state
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __call__(self, *arguments: Any) -> "Saved":
        return type(self)(*arguments)

    def _discard(self, *items: Any) -> None:
        """A pickle fills a user's subclass of dict, list or set, of which we read nothing."""

    __setitem__ = append = extend = add = _discard

    @property
    def fields(self) -> dict[str, Any]:
        # A class with slots has a pair of dicts.
        parts = self.state if isinstance(self.state, tuple) else [self.state]
        return {name: value for part in parts for name, value in (part or {}).items()}


def read(stream: IO[bytes], opening: bytes, file: File, mmap: str | None) -> Any:
    """Read a pickle whose `opening` is read already, with the arrays that gensim put beside it."""
    if mmap and is_compressed(file):
        raise OSError(
            f"cannot memory-map {name_of(file)}, as it is compressed; load it without mmap"
        )
    try:
        saved = (unpickler := _Unpickler(_Input(stream, opening))).load()
    except (EOFError, struct.error):
        raise EOFError(f"{name_of(file)} is a truncated pickle; copy it again") from None
    except (pickle.PickleError, *DAMAGE_ERRORS) as error:
        raise ValueError(
            f"{name_of(file)} is a damaged pickle: {error}; use another copy"
        ) from None
    if not isinstance(saved, Saved) or not isinstance(saved.state, dict):
        named = f" (it names {', '.join(list(unpickler.names)[:3])})" if unpickler.names else ""
        raise RefusedPickleError(
            f"{name_of(file)} is a pickle, but not of one gensim model{named}, and nothing in it "
            "was run; if you trust the file, import fastembed.alias and use pickle.load"
        )
    _add_side_arrays(saved, file, (), mmap, set())
    return saved


def as_array(value: Any) -> np.ndarray:
    """Return the array that a stand-in describes, or an array as it is."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, Saved) and value.name == "_frombuffer":
        data, dtype, shape, order = value.arguments
    elif isinstance(value, Saved) and value.name == "_reconstruct":
        _, shape, dtype, is_fortran, data = value.state
        order = "F" if is_fortran else "C"
    else:
        raise ValueError(f"it has {type(value).__name__} where an array belongs")
    if isinstance(data, list):
        return np.fromiter(data, object, len(data)).reshape(shape)
    array = np.frombuffer(_as_bytes(data), _as_dtype(dtype)).reshape(shape, order=order)
    return array.astype(array.dtype.newbyteorder("="), "C")


def _as_dtype(saved: Saved) -> np.dtype[Any]:
    code, order = str(saved.arguments[0]), str(saved.state[1])
    if code[:1] not in "biufUS" or not code[1:].isdecimal() or order not in ("<", ">", "|", "="):
        raise ValueError(f"it has an array of the type {code!r:.20}")
    return np.dtype(order + code)


def _as_bytes(data: Any, encoding: object = None) -> bytes:
    if not isinstance(data, str | bytes | bytearray):
        raise ValueError(f"it has {type(data).__name__} where bytes belong")
    return data.encode("latin1") if isinstance(data, str) else bytes(data)


def _as_scalar(dtype: Saved, data: Any) -> Any:
    return np.frombuffer(_as_bytes(data), _as_dtype(dtype))[0].item() if data else ""


_BUILDERS: dict[tuple[str, str], Callable[..., Any]] = {
    ("builtins", "frozenset"): frozenset,
    ("builtins", "set"): set,
    ("builtins", "bytes"): lambda: b"",
    ("collections", "defaultdict"): lambda factory=None: {},
    ("collections", "OrderedDict"): lambda: {},
    ("_codecs", "encode"): _as_bytes,
    ("numpy.core.multiarray", "scalar"): _as_scalar,
}


class _Input:
    """Reads only what is there, whatever length the pickle states."""

    def __init__(self, stream: IO[bytes], opening: bytes) -> None:
        self._stream, self._opening = stream, opening

    def read(self, size: int) -> bytes:
        data, self._opening = self._opening[:size], self._opening[size:]
        data += read_up_to(self._stream, size - len(data))
        if len(data) < size:
            raise EOFError
        return data

    def readline(self) -> bytes:
        line = b""
        while not line.endswith(b"\n") and len(line) < 1000:
            line += self.read(1)
        return line


def _keeping_tuples_small(load: Callable[[Any], None]) -> Callable[[Any], None]:
    """Hashing a deep tuple overflows the stack, and one that repeats its parts never ends."""

    def load_and_check(unpickler: Any) -> None:
        load(unpickler)
        nested, size = [x for x in unpickler.stack[-1] if isinstance(x, tuple)], 0
        while nested:
            if (size := size + 1 + len(values := nested.pop())) > _MOST_NESTED_VALUES:
                raise ValueError("its tuples are nested beyond any model's")
            nested += [x for x in values if isinstance(x, tuple)]

    return load_and_check


# The compiled unpickler sizes its memo and its strings on the file's word.
class _Unpickler(pickle._Unpickler):
    dispatch = pickle._Unpickler.dispatch.copy()

    def __init__(self, source: _Input) -> None:
        super().__init__(source, encoding="latin1")
        self.names: dict[str, None] = {}

    def find_class(self, module: str, name: str) -> Any:
        """Each stand-in is new, since a pickle can set attributes on whatever it names."""
        key = _MODULE_NAMES.get(module, module).replace("numpy._core", "numpy.core"), name
        if key in _BUILDERS:
            return lambda *arguments: _BUILDERS[key](*arguments)
        self.names[repr(f"{module}.{name}"[:100])] = None
        return type("Saved", (Saved,), {"module": module, "name": name})

    def get_extension(self, code: int) -> None:
        raise ValueError(f"it names the extension {code}")

    def _load_bytearray(self: Any) -> None:
        self.append(self.read(int.from_bytes(self.read(8), "little")))

    dispatch[pickle.BYTEARRAY8[0]] = _load_bytearray
    for _code in pickle.TUPLE + pickle.TUPLE1 + pickle.TUPLE2 + pickle.TUPLE3:
        dispatch[_code] = _keeping_tuples_small(dispatch[_code])


def _add_side_arrays(
    saved: Saved, file: File, path: tuple[str, ...], mmap: str | None, seen: set[int]
) -> None:
    if id(saved) in seen or not isinstance(state := saved.state, dict):
        return
    seen.add(id(saved))
    lists = [state.get(key) or [] for key in ("__recursive_saveloads", "__numpys")]
    is_sound = len(path) < _MOST_DEPTH and all(isinstance(names, list) for names in lists)
    if not (is_sound and all(isinstance(x, str) and x.isidentifier() for x in lists[0] + lists[1])):
        raise ValueError(
            f"{name_of(file)} is damaged: it names a side file wrongly; use another copy"
        )
    for name in lists[0]:
        if isinstance(state.get(name), Saved):
            _add_side_arrays(state[name], file, (*path, name), mmap, seen)
    for name in lists[1]:
        state[name] = _side_array(file, (*path, name), mmap)


def _side_array(file: File, path: tuple[str, ...], mmap: Any) -> np.ndarray:
    is_zipped = name_of(file).endswith((".gz", ".bz2"))  # gensim knows no other compression here
    side = ".".join([name_of(file), *path, "npz" if is_zipped else "npy"])
    if not (is_path(file) and is_local(file) and os.path.isfile(local_path(side))):
        raise FileNotFoundError(
            f"{name_of(file)} keeps an array in {side}, which is missing; "
            "put all its files in one local folder, and give the path"
        )
    try:
        if not is_zipped:
            array = np.load(local_path(side), mmap or "r", allow_pickle=False)
            return np.asanyarray(array) if mmap else np.array(array)  # mapping checks its size
        with np.load(local_path(side), allow_pickle=False) as arrays:
            return np.asarray(arrays["val"])
    except (ValueError, EOFError, KeyError, TypeError, MemoryError, zipfile.BadZipFile) as error:
        cause = str(error)
    except OSError as error:
        if getattr(error, "winerror", None) != 8:  # Windows' answer to a map past the file's end
            raise
        cause = "its array cannot be mapped"
    raise ValueError(f"{side} is truncated or damaged ({cause}); use another copy")
