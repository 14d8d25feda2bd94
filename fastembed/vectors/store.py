"""Keys, their rows and their attributes."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastembed._base import checks
from fastembed._base.arrays import first_non_finite_row, row_slices
from fastembed.corpus.saved import SPLITTER_FIELD
from fastembed.files.cells import whole_number
from fastembed.formats.fields import Array, Field, Group, LazyKeys
from fastembed.formats.keys import PackedKeys, has_numbers, pack_keys
from fastembed.formats.native import Contents, can_store
from fastembed.formats.saveable import Convertible
from fastembed.text.splitter import LostTokenizer, Splitter, UsersTokenizer
from fastembed.vectors.coarse import CoarseCopy
from fastembed.vectors.search import unit
from fastembed.vectors.snapshots import peek, snapshot, watched

# Searching saved keys as they lie takes a pass each time; after this many, an index is cheaper.
_SEARCHES_BEFORE_INDEX = 32
_ABSENT = np.empty(0)


class _Attributes(Field):
    """The keys' attributes. One that is no array of numbers is packed as keys are."""

    def write(self, contents: Contents, key: str, value: Any) -> None:
        contents.settings[key] = list(value)
        for number, values in enumerate(map(np.asarray, value.values())):
            name, is_plain = f"attribute{number}", can_store(values.dtype)
            contents.arrays |= {name: values} if is_plain else pack_keys(name, values.tolist())

    def read(self, contents: Contents, key: str) -> Any:
        arrays, names = contents.arrays, enumerate(contents.settings[key])
        places = {attribute: f"attribute{number}" for number, attribute in names}
        return {k: arrays[x] if x in arrays else PackedKeys(x, arrays) for k, x in places.items()}


def lock_field(name: str) -> Array:
    return Array(name, saved_as=lambda x: np.asarray(x, np.float32).reshape(-1), dtype=np.float32)


KEY_FIELDS = (
    LazyKeys("_packed_keys", "keys", taken_from=lambda wv: wv.index_to_key),
    _Attributes("_packed_attributes", "attributes", taken_from=lambda wv: wv.expandos),
    Field("next_index", "filled_rows", taken_from=lambda wv: wv._filled_rows()),
    lock_field("vectors_lockf"),
    Field("_caveat", "caveat", loaded_as=str, default=""),
    SPLITTER_FIELD,
)


class VectorStore(Convertible):
    """The part of `KeyedVectors` that holds things.

    Attributes
    ----------
    vectors
        An ordinary array with a row for each key. Write to it or replace it freely.
    index_to_key, key_to_index
        A list and its inverse.
    expandos
        For each per-key attribute, such as "count", an array with a value for each key.
    vectors_lockf
        Scales training's steps: one value, or one for each key. 0 freezes a row.
    """

    _file_kind = "KeyedVectors"
    _saved_fields: ClassVar[tuple[Field | Group, ...]] = (Array("vectors"), *KEY_FIELDS)
    _own_attributes = frozenset({"vector_size", "index_to_key", "key_to_index", "expandos"})
    _packed_keys: PackedKeys
    _packed_attributes: dict[str, Any]

    _caveat = ""  # why the vectors mean nothing, if they do; queries then refuse
    _splitter: Splitter | None = None  # of the training text, if that is known
    _guess: tuple[int, Splitter] | None = None  # see `_splitter_for_texts`
    _changes = 0  # how often derived vectors were dropped
    _corpus_notes: Any = None  # from `train`, for `report`
    _tree: Any = None  # the model's, for hierarchical softmax
    mapfile_path = None
    _coarse: CoarseCopy | None = None
    _scanned: tuple[Any, int, Any, bool] = None, 0, None, False  # see `_has_number_keys`

    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        mapfile_path: None = None,
    ) -> None:
        if mapfile_path is not None:
            raise ValueError("mapfile_path is not supported; save, then load with mmap='r+'")
        self.vector_size = checks.integer("vector_size", vector_size, 0, checks.MAX_VECTOR_SIZE)
        count = checks.integer("count", count, 0, checks.MAX_INT32)
        vectors = np.zeros((count, self.vector_size), checks.float_type("dtype", dtype))
        self._replace_all([], vectors)
        self.index_to_key = [None] * count  # rows that add_vector will fill

    def _replace_all(self, keys: list[Any], vectors: np.ndarray, **attributes: np.ndarray) -> None:
        """Hold these keys, rows and attributes instead, without copying or checking them."""
        self.vectors, self.vector_size, self.next_index = vectors, vectors.shape[1], len(keys)
        self.vectors_lockf = np.ones(1, np.float32)
        self._caveat, self._tree = "", None
        self.index_to_key, self.expandos = keys, attributes
        self.key_to_index = dict(zip(keys, range(len(keys)), strict=True))
        self._spare: dict[Any, tuple[np.ndarray, np.ndarray]] = {}

    @property
    def vectors(self) -> np.ndarray:
        """The array with a row for each key, which you may write to or replace."""
        vectors: np.ndarray = vars(self).get("vectors", _ABSENT)
        if vectors is _ABSENT:
            changes, vectors = self._changes, self._derived_vectors()
            vars(self)["vectors"] = vectors
            if changes != self._changes:  # another thread has trained them meanwhile
                vars(self).pop("vectors", None)
        if self._coarse:  # whoever gets the array may write to it
            self._coarse.drop()
        return vectors

    @vectors.setter
    def vectors(self, vectors: np.ndarray) -> None:
        vars(self)["vectors"] = vectors
        if self._coarse:
            self._coarse.drop()

    @vectors.deleter
    def vectors(self) -> None:
        self._changes += 1
        vars(self).pop("vectors", None)
        if self._coarse:
            self._coarse.drop()

    def _derived_vectors(self) -> np.ndarray:
        raise AttributeError(f"this {type(self).__name__} has no vectors; assign them again")

    @property
    def _rows(self) -> np.ndarray:
        """`vectors`, for code that neither writes to them nor lets a view of them out."""
        found = vars(self).get("vectors")
        return self.vectors if found is None else found

    @property
    def _like_rows(self) -> np.ndarray:
        """An array with the shape and type of `vectors`, which need not be made for that."""
        return self._rows

    @property
    def _input_rows(self) -> np.ndarray:
        """The rows that training changes. They have the shape and type of `vectors`."""
        return self.vectors

    def _add_input_rows(self, keys: list[Any], rows: np.ndarray) -> None:
        """Add new keys, with these as their `_input_rows`."""
        self.add_vectors(keys, rows)

    def _forget_vectors(self) -> None:
        """Called as `_input_rows` change, to drop whatever was derived from them."""
        if self._coarse:
            self._coarse.drop()

    # After `load`, these three are made on first use.

    @cached_property
    def index_to_key(self) -> list[Any]:
        """The list of keys, in the order of their rows."""
        return self._packed_keys.unpack()

    @cached_property
    def key_to_index(self) -> dict[Any, int]:
        """A dict from each key to the number of its row."""
        return dict(zip(self.index_to_key, range(self.next_index), strict=False))

    def _unpack_attributes(self) -> dict[str, np.ndarray]:
        return {
            name: _object_array(values.unpack()) if isinstance(values, PackedKeys) else values
            for name, values in self._packed_attributes.items()
        }

    expandos: dict[str, np.ndarray] = watched(
        "expandos",
        _unpack_attributes,
        doc='A dict from each attribute, such as "count", to an array with a value for each key.',
    )
    vectors_lockf: np.ndarray = watched(
        "vectors_lockf",
        doc="The scale of training's steps, as one value or one for each key. 0 freezes a row.",
    )

    def _snapshot(self, name: str, key: str | None = None) -> Any:
        """See `snapshot`. Our own second references to an array would pass for a user's."""
        if "expandos" in vars(self):
            vars(self).pop("_packed_attributes", None)
        self._spare = {name: pair for name, pair in self._spare.items() if pair[0].ndim > 1}
        return snapshot(self, name, key)

    def __len__(self) -> int:
        keys = vars(self).get("index_to_key")
        return len(self._packed_keys if keys is None else keys)

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def __contains__(self, key: Any) -> bool:
        return self.has_index_for(key)

    def __iter__(self) -> Any:
        """Yield the rows, as indexing by position does."""
        return iter(self.vectors)

    def __getitem__(self, key_or_keys: Any) -> np.ndarray:
        """Return one key's vector, read-only, or a new matrix for a list of keys."""
        if self._is_one_key(key_or_keys):
            return self.get_vector(key_or_keys)
        rows = [self.get_vector(key) for key in key_or_keys]
        return np.array(rows, self._input_rows.dtype).reshape(len(rows), self._input_rows.shape[1])

    def __setitem__(self, keys: Any, weights: ArrayLike) -> None:
        if isinstance(keys, list):
            self.add_vectors(keys, weights, replace=True)
        else:
            self.add_vectors([keys], np.reshape(weights, (1, -1)), replace=True)

    def has_index_for(self, key: Any) -> bool:
        """Return whether a key has a row of its own, so that `get_index` would find it.

        Parameters
        ----------
        key : str or int
            The key to look for. A word that only subwords cover has no row.
        """
        return self.get_index(key, -1) >= 0

    def get_index(self, key: Any, default: int | None = None) -> int:
        """Return the number of a key's row.

        Parameters
        ----------
        key : str or int
            The key. Unless some key is a number, an int stands for the row of that number.
        default : int, optional
            What to return for an unknown key. Without it, an unknown key raises `KeyError`.
        """
        row = self._find_row(key)
        if row is None and self._splitter:
            row = self._find_row(self._as_trained(key))
        if row is not None and not (row == key and self._is_gap(row)):
            return row
        if (
            isinstance(key, int | np.integer)
            and 0 <= key < len(self)
            and not self._has_number_keys()
        ):
            return int(key)
        if default is None:
            why = "" if row is None else ": no document has this tag, so its row is untrained"
            if len(words := self._split_key(key)) > 1:
                why = f": these vectors split it into {words}; ask for those words"
            raise KeyError(f"Key {key!r} not present{why}")
        return default

    def split_text(self, text: str) -> list[str]:
        """Return a text's words, split as the training text was, or else at whitespace.

        Parameters
        ----------
        text : str
            The raw text. It is also lower-cased if the training text was.
        """
        if not isinstance(text, str):
            raise TypeError(f"the text must be a string, not {type(text).__name__}")
        return (self._splitter or Splitter()).split(text)

    @property
    def text_splitting(self) -> dict[str, Any] | None:
        """How `train` split the raw text, as its "lowercase", "tokenize" and "separators"; or None.

        Queries and new texts are treated in the same way. To change that, assign another dict.
        """
        return self._splitter.arguments() if self._splitter else None

    @text_splitting.setter
    def text_splitting(self, rule: Mapping[str, Any] | None) -> None:
        self._splitter = None if rule is None else Splitter.of(rule)

    @property
    def text_tokenizer(self) -> UsersTokenizer | None:
        """The function that split the text, if any. Files hold no code, so set it after loading."""
        function = self._splitter.tokenizer if self._splitter else None
        return None if isinstance(function, LostTokenizer) else function

    @text_tokenizer.setter
    def text_tokenizer(self, function: UsersTokenizer | None) -> None:
        if function is None and self.text_tokenizer is not None:
            function = LostTokenizer("tokenizer")
        if function is not None:
            self._splitter = (self._splitter or Splitter()).given(tokenizer=function)

    def _splitter_for_texts(self) -> Splitter:
        """Return the training text's rule, or else one that suits the keys."""
        if self._splitter is not None:
            return self._splitter
        if self._guess is None or self._guess[0] != len(self):
            self._guess = len(self), Splitter.shown_by(self.index_to_key)
        return self._guess[1]

    def _as_words(self, words: Any) -> Any:
        """Split a string, if the rule is known. Leave anything else as it is."""
        return self._splitter.split(words) if self._splitter and isinstance(words, str) else words

    def _as_trained(self, key: Any) -> Any:
        """Return a typed word as training would have read it, unless it is a key as it stands."""
        if not (self._splitter and isinstance(key, str)) or self._find_row(key) is not None:
            return key
        if (number := whole_number(key)) is not None and self._find_row(number) is not None:
            return number
        return words[0] if len(words := self._split_key(key)) == 1 else key

    def _split_key(self, key: Any) -> list[Any]:
        """A user's function is for whole texts, so it is not asked about a single word."""
        if (splitter := self._splitter) is None or not isinstance(key, str):
            return [key]
        if splitter.tokenizer is not None:
            return [key.lower() if splitter.lowercase else key]
        return splitter.split(key)

    def _has_number_keys(self) -> bool:
        """Only keys added since the last call are read, so that a loop over rows stays linear."""
        if "index_to_key" not in vars(self):
            return self._packed_keys.has_numbers
        keys, size = self.index_to_key, self._filled_rows()
        scanned, start, ends, found = self._scanned
        if scanned is not keys or ends != _ends(keys, start):
            start, found = 0, False
        found = found or has_numbers(keys[start:size])
        self._scanned = keys, size, _ends(keys, size), found
        return found

    def _is_gap(self, row: int) -> bool:
        """Whether a row that is its own key is among `_gap_rows`, without reading them all."""
        uses = self._document_counts()
        if uses is None or uses[row] or not self._are_at_start(row):
            return False
        following = row + int((uses[row:] != 0).argmax())
        return following > row and bool(self._key_at(following) == following)

    def _are_at_start(self, rows: Any) -> np.ndarray:
        """Tell which rows are within the range of a random start, so that nobody has set them."""
        return np.asarray(np.abs(self._rows[rows]).max(axis=-1) <= 1 / self.vector_size)

    def _document_counts(self) -> np.ndarray | None:
        is_loaded = "expandos" not in vars(self)
        uses = (self._packed_attributes if is_loaded else peek(self, "expandos")).get("doc_count")
        return uses if isinstance(uses, np.ndarray) and len(uses) == len(self) else None

    def _gap_rows(self) -> np.ndarray:
        """Return the untrained rows that `Doc2Vec` leaves between integer tags."""
        uses = self._document_counts()
        if uses is not None and 0 < np.count_nonzero(uses) < len(uses):
            rows = np.flatnonzero(uses[: np.flatnonzero(uses)[-1]] == 0)
            # gensim counts only the documents of string tags, which come after the integers.
            if len(rows) and self._key_at(rows[-1] + 1) == int(rows[-1]) + 1:
                return rows[self._are_at_start(rows)]
        return np.zeros(0, np.intp)

    def get_vector(self, key: Any, norm: bool = False) -> np.ndarray:
        """Return a key's vector, read-only.

        Parameters
        ----------
        key : str or int
            The key. An unknown one raises `KeyError`.
        norm : bool, default False
            Scale the result to unit length.
        """
        self._check_trained()
        row = (self._rows if norm else self.vectors)[self.get_index(key)]
        vector = unit(row) if norm else row.view(np.ndarray)
        vector.flags.writeable = False
        return vector

    def get_normed_vectors(self) -> np.ndarray:
        """Return a copy of all rows at unit length. Zero rows stay zero."""
        self._check_trained()
        return unit(self.vectors)

    def unit_normalize_all(self) -> None:
        """Scale every row to unit length, in place. Further training would suffer."""
        for rows in row_slices(self.vectors):
            self.vectors[rows] = unit(self.vectors[rows])

    def get_vecattr(self, key: Any, attr: str) -> Any:
        """Return the value of one key's attribute.

        Parameters
        ----------
        key : str or int
            The key whose attribute is read.
        attr : str
            The attribute's name, such as "count". With hierarchical softmax, "code" and "point"
            give the key's path in the tree.
        """
        if attr in ("code", "point") and attr not in self.expandos and self._tree:
            return self._tree.path_of(self.get_index(key))[attr == "point"]
        return self.expandos[attr][self.get_index(key)]

    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        """Set the value of one key's attribute.

        Parameters
        ----------
        key : str or int
            The key whose attribute is set.
        attr : str
            The attribute's name, which may be new.
        val : object
            The value. For a new attribute, the other keys get 0, or None if this is not a number.
        """
        row = self.get_index(key)
        is_number = isinstance(val, int | float | np.number | np.bool_)
        dtype = np.asarray(val).dtype if is_number else np.dtype(object)
        values = self.expandos.get(attr)
        if values is None:
            values = _blank(len(self), dtype)
        elif not np.can_cast(dtype, values.dtype) or not values.flags.writeable:
            values = values.astype(np.result_type(values, dtype))
        values[row] = val
        self.expandos[attr] = values

    def add_vector(self, key: Any, vector: ArrayLike) -> int:
        """Add one key with its vector, unless the key is there already.

        Parameters
        ----------
        key : str or int
            The key to add.
        vector : array-like of shape (vector_size,)
            Its vector, which is copied.

        Returns
        -------
        int
            The number of the key's row.
        """
        self.add_vectors([key], np.reshape(vector, (1, -1)))
        return self.get_index(key)

    def add_vectors(
        self,
        keys: Iterable[Any],
        weights: ArrayLike,
        extras: Mapping[str, Any] | None = None,
        replace: bool = False,
    ) -> None:
        """Add several keys with their vectors.

        Parameters
        ----------
        keys : list
            The keys to add.
        weights : array-like of shape (len(keys), vector_size)
            Their vectors, which must be finite.
        extras : mapping of str to list, optional
            Attributes to set, such as "count", each with a value for every one of `keys`.
        replace : bool, default False
            Overwrite the vector of a key that is there already. Otherwise that key keeps its own.
        """
        keys, weights = listed_keys(keys, weights)
        rows = self._checked_rows(keys, weights)
        extras = {name: list(values) for name, values in (extras or {}).items()}
        if any(len(values) != len(keys) for values in extras.values()):
            raise ValueError(f"each list in extras must have {len(keys)} values, one for each key")
        index = self.key_to_index
        new = {key: None for key in keys if key not in index and self._find_row(key) is None}
        source_of: dict[Any, int] = {}
        for source, key in enumerate(keys):
            if replace or (key not in source_of and (key in new or not self.has_index_for(key))):
                source_of[key] = source
        if source_of and not self.vectors.flags.writeable:
            self.vectors = np.array(self.vectors)
        self._add_keys(list(new))
        self.vectors[[index.get(key, key) for key in source_of]] = rows[list(source_of.values())]
        if (uses := self._document_counts()) is not None:
            for key in (x for x in source_of if x not in new and not uses[index.get(x, x)]):
                self._fill_gap(key)
        for name, values in extras.items():
            for key, source in source_of.items():
                self.set_vecattr(key, name, values[source])

    def _fill_gap(self, key: Any) -> None:
        """Count a row between integer tags as used, even if its values look like a random start."""
        if isinstance(key, int | np.integer) and self._is_gap(int(key)):
            self.expandos["doc_count"] = uses = np.array(self.expandos["doc_count"])
            uses[key] = 1

    def _checked_rows(self, keys: list[Any], weights: ArrayLike) -> np.ndarray:
        shape = len(keys), self.vectors.shape[1]
        with np.errstate(over="ignore"):
            rows = np.asarray(weights, self.vectors.dtype)
        if rows.shape != shape and (keys or rows.size):
            raise ValueError(f"the vectors must have shape {shape}, a row a key, not {rows.shape}")
        if (bad := first_non_finite_row(rows := rows.reshape(shape))) is not None:
            raise ValueError(f"the vector of {keys[bad]!r} is not finite; correct or remove it")
        return rows

    def _add_keys(self, keys: list[Any]) -> None:
        """Give new keys the rows that `count` reserved, and then new zero rows."""
        start, size = self._filled_rows(), len(self)
        self.next_index = start + len(keys)
        if self.next_index > size:
            self.vectors = self._grown(None, self.vectors, 0)
            for name, values in self.expandos.items():
                self.expandos[name] = self._grown(
                    name, values, None if values.dtype == object else 0
                )
            if len(self.vectors_lockf) == size > 1:
                self.vectors_lockf = self._grown(..., np.asarray(self.vectors_lockf), 1)
        self.index_to_key[start : self.next_index] = keys
        self.key_to_index.update(zip(keys, range(start, self.next_index), strict=True))

    def _filled_rows(self) -> int:
        """Count the rows before those that `count` reserved. Users may have replaced the keys."""
        start, size = self.next_index, len(self)
        return start if start < size and self._key_at(start) is None else size

    def _grown(self, name: Any, array: np.ndarray, fill: Any) -> np.ndarray:
        """Extend an array to `next_index` rows, with room to spare so that a loop stays linear."""
        last, buffer = self._spare.get(name, (None, array))
        if last is not array or len(buffer) < self.next_index:
            size = max(self.next_index, len(array) * 5 // 4 + 4)
            buffer = np.empty((size, *array.shape[1:]), array.dtype)
            buffer[: len(array)] = array
        grown = buffer[: self.next_index]
        grown[len(array) :] = fill
        self._spare[name] = grown, buffer
        return grown

    def _check_trained(self) -> None:
        """Refuse to answer from vectors that their model never trained."""
        if self._caveat:
            raise ValueError(self._caveat)

    def _has_vector(self, key: Any) -> bool:
        """Like `in`, but for the key as it stands: not a row's number, nor a word to be split."""
        return self._find_row(key) is not None

    def _find_row(self, key: Any) -> int | None:
        """Return a key's row, or None. An int is never taken for a row's number."""
        if "key_to_index" not in vars(self) and "index_to_key" not in vars(self):
            if self._searches < _SEARCHES_BEFORE_INDEX and self._packed_keys.can_find(key):
                self._searches += 1
                return self._packed_keys.find(key)
        row = self.key_to_index.get(key)
        # As in gensim, `key_to_index` leaves out documents' tags that are their own row numbers.
        if row is None and isinstance(key, int | np.integer) and 0 <= key < len(self):
            return int(key) if self._key_at(key) == key else None
        return row

    def _key_at(self, row: Any) -> Any:
        """Return a row's key, without unpacking those of a loaded file."""
        keys = vars(self).get("index_to_key")
        return (self._packed_keys if keys is None else keys)[row]

    def _is_one_key(self, item: Any) -> bool:
        """Tell one key from a list of keys or a vector."""
        if isinstance(item, str | bytes) or not isinstance(item, Iterable):
            return True
        try:
            return isinstance(item, tuple | frozenset) and item in self.key_to_index
        except TypeError:  # a tuple that holds a vector
            return False

    def _check_consistent(self) -> None:
        """Refuse arrays that do not have a row for each key."""
        sizes = {name: len(values) for name, values in peek(self, "expandos").items()}
        sizes |= {k: len(v) for k, v in vars(self).items() if k in ("vectors", "vectors_vocab")}
        for name, size in sizes.items():
            if size != len(self):
                raise ValueError(
                    f"there are {len(self):,} keys but {size:,} rows of {name}; "
                    "when you replace one of them, cut or extend the others to match"
                )

    def __getstate__(self) -> dict[str, Any]:
        vars(self).pop("_snapshots", None)  # a shallow copy would share what they watch
        state: dict[str, Any] = vars(self) | {"_spare": {}, "_coarse": None}
        if self._coarse:  # a shallow copy shares the array
            self._coarse.drop()
        return state

    def _check_keys_agree(self) -> None:
        """A file holds only `index_to_key`, so a change to `key_to_index` alone would be undone."""
        if (index := vars(self).get("key_to_index")) is None:
            return
        keys = peek(self, "index_to_key")
        unlisted = (
            x for x in index.keys() ^ keys if not (x is None or isinstance(x, int | np.integer))
        )
        for key in unlisted:
            raise ValueError(
                f"{key!r} is in only one of key_to_index and index_to_key; change both and the "
                "vectors, or choose the keys to keep with vectors_for_all"
            )

    def _check_before_saving(self) -> None:
        self._check_consistent()
        self._check_keys_agree()
        checks.float_type("the vectors' dtype", np.asarray(self.vectors).dtype)

    @classmethod
    def _own_part(cls, contents: Contents) -> Contents:
        return contents.part("wv") if "wv" in contents.settings else contents

    def _finish_loading(self) -> None:
        rows, self._searches, self._spare = self._input_rows, 0, {}
        checks.float_type("the vectors' dtype", rows.dtype)
        checks.integer("filled_rows", self.next_index, 0, len(self))
        columns = [rows, *self._packed_attributes.values()]
        if rows.ndim != 2 or any(len(column) != len(self) for column in columns):
            raise ValueError("its keys, vectors and attributes differ in number")
        self.vector_size = rows.shape[1]


def listed_keys(keys: Any, weights: ArrayLike) -> tuple[list[Any], ArrayLike]:
    """Take one key and its vector as a list of each."""
    if not isinstance(keys, Iterable) or (isinstance(keys, str | bytes) and np.ndim(weights) == 1):
        return [keys], np.reshape(weights, (1, -1))
    return keys.tolist() if isinstance(keys, np.ndarray) else list(keys), weights


def _ends(keys: list[Any], size: int) -> list[Any]:
    return [*keys[:1], *keys[size - 1 : size]]


def _blank(size: int, dtype: np.dtype[Any]) -> np.ndarray:
    return np.full(size, None) if dtype.kind == "O" else np.zeros(size, dtype)


def _object_array(values: list[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))
