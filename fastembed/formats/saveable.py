"""`save` and `load`, for every class that lives in a native file."""

from collections.abc import Collection, Sized
from importlib import import_module
from typing import Any, ClassVar, TypeVar

import numpy as np

from fastembed.files.streams import File, is_path, name_of, open_to_read_bytes
from fastembed.formats import added, native
from fastembed.formats.fields import Field, Group
from fastembed.formats.gensim import export, pickles
from fastembed.formats.gensim.contents import contents_of
from fastembed.formats.native import Contents

Loaded = TypeVar("Loaded", bound="Saveable")
_SHOWN_ATTRIBUTES = 5
# Where to look for the class of an added attribute that the program has not imported.
_PACKAGES = ("models", "similarities", "counts", "analysis", "senses", "hypernyms", "fasttext")


class WrongKindError(ValueError, AttributeError):
    """The file holds another kind of object. gensim raises AttributeError for this."""


class UnsavableAttributeError(TypeError):
    """An attribute that the user added cannot be kept in a file."""

    name: str


class Saveable:
    """A subclass declares the fields that it saves; attributes that users add come along.

    Loading does not call `__init__`. It sets the fields in order, and then calls `_finish_loading`.
    """

    _file_kind: ClassVar[str]  # the class's name in a file
    _saved_fields: ClassVar[tuple[Field | Group, ...]] = ()
    _own_attributes: ClassVar[frozenset[str]] = frozenset()  # other public ones; not saved

    def __repr__(self) -> str:
        """Show the public attributes that are numbers or names, and the sizes of the others."""
        parts = []
        for name, value in vars(self).items():
            if name.startswith("_"):
                continue
            if isinstance(value, int | float | str):
                parts.append(f"{name}={value!r:.30}")
            elif shape := getattr(value, "shape", None):
                parts.insert(0, f"{name}: {' x '.join(map(str, shape))}")
            elif isinstance(value, Saveable) and isinstance(value, Sized):
                parts.insert(0, f"{name}: {len(value):,} keys")
        return f"{type(self).__name__}<{', '.join(parts[:_SHOWN_ATTRIBUTES])}>"

    def _check_before_saving(self) -> None:
        """Refuse a state that could not be loaded again."""

    def _finish_loading(self) -> None:
        """Refuse fields that do not fit each other, and make whatever follows from them."""

    @classmethod
    def _own_part(cls, contents: Contents) -> Contents:
        """Return the part of a file that this class would load."""
        return contents

    @classmethod
    def _class_for(cls: type[Loaded], kind: str) -> type[Loaded] | None:
        """Return this class, or else the subclass, that loads a kind."""
        found = (subclass._class_for(kind) for subclass in cls.__subclasses__())
        return cls if getattr(cls, "_file_kind", None) == kind else next(filter(None, found), None)

    def save(
        self,
        fname_or_handle: File,
        separately: object = None,
        sep_limit: int = 10 * 2**20,
        ignore: Collection[str] = frozenset(),
        pickle_protocol: int = 4,
    ) -> None:
        """Write this object to one file, atomically.

        Attributes that you added are kept. One that cannot be, such as a function, is refused.

        Parameters
        ----------
        fname_or_handle : path or file
            A path, which is compressed if its suffix says so, or a file opened to write bytes.
        separately, sep_limit, pickle_protocol : default None, 10485760 and 4
            These tune gensim's pickles, and have no effect here.
        ignore : collection of str, default empty
            The attributes to leave out: ones that you added, or a model's output weights.
        """
        native.save(fname_or_handle, self._to_contents(ignore))

    def _to_contents(self, ignore: Collection[str] = ()) -> Contents:
        """Return what `save` would write. The arrays are not copied."""
        ignore = {ignore} if isinstance(ignore, str) else ignore
        users = self._users_contents(ignore)
        self._check_before_saving()
        contents = Contents(self._file_kind, {}, {}, ignore)
        for field in self._saved_fields:
            if not (isinstance(field, Field) and field.is_optional and field.name in ignore):
                field.save(self, contents)
        contents.settings |= users.settings
        contents.arrays |= users.arrays
        return contents

    def _unsavable_attributes(self) -> set[str]:
        """Return the added attributes, here or on a part, that `save` must be told to ignore."""
        names: set[str] = set()
        while True:
            try:
                self._to_contents(names)
            except UnsavableAttributeError as error:
                if error.name in names:  # a part that is saved without `ignore`
                    raise
                names.add(error.name)
            else:
                return names

    def _users_contents(self, ignore: Collection[str]) -> Contents:
        contents = Contents(self._file_kind, {"added": {}}, {}, ignore)
        for name, value in list(vars(self).items()):
            if name in ignore or not self._is_users(name):
                continue
            try:
                if added.is_plain(value):
                    contents.settings["added"][name] = value
                else:
                    tagged = added.encode(value, contents)
                    contents.settings.setdefault("added_tagged", {})[name] = tagged
            except (added.UnsavableError, RecursionError) as cause:
                held = cause if isinstance(cause, added.UnsavableError) else "a circular reference"
                error = UnsavableAttributeError(
                    f"cannot save the attribute {name!r} that was added to {type(self).__name__}: "
                    f"it holds {held}; convert it to arrays, numbers, text or containers of these, "
                    f"or leave it out with ignore=[{name!r}]"
                )
                error.name = name
                raise error from None
        return contents

    @classmethod
    def load(cls: type[Loaded], fname: File, mmap: str | None = None) -> Loaded:
        """Return the object that `save` wrote, here or in gensim. Nothing in the file is run.

        Parameters
        ----------
        fname : path or file
            The file to read.
        mmap : {"r", "c", "r+"}, optional
            Map the arrays into memory instead of reading them, so that processes can share them:
            "r" is read-only, "c" is copy-on-write, and "r+" writes changes to the file.
        """
        return cls._from_file(read_contents(fname, mmap), fname)

    @classmethod
    def _from_file(cls: type[Loaded], contents: Contents, fname: File) -> Loaded:
        with native.reporting_damage(fname):
            _move_text_splitting(contents.settings)
            own = cls._own_part(contents)
            if loader := cls._class_for(own.kind):
                return loader._restored(own)
        raise WrongKindError(
            f"{name_of(fname)} holds {contents.kind!r}, not {cls._file_kind!r}; "
            "use that class's load"
        )

    @classmethod
    def _from_contents(cls: type[Loaded], contents: Contents) -> Loaded:
        """Restore a nested object of this class or a subclass."""
        if (loader := cls._class_for(contents.kind)) is None:
            raise ValueError(f"it holds {contents.kind!r} where {cls._file_kind!r} belongs")
        return loader._restored(contents)

    @classmethod
    def _restored(cls: type[Loaded], contents: Contents) -> Loaded:
        loaded = cls.__new__(cls)
        for field in cls._saved_fields:
            field.load(loaded, contents)
        loaded._finish_loading()
        users = dict(contents.settings["added"])
        for name, tagged in contents.settings.get("added_tagged", {}).items():
            users[name] = added.decode(tagged, contents, _load_any)
        vars(loaded).update((name, x) for name, x in users.items() if loaded._is_users(name))
        return loaded

    def _is_users(self, name: str) -> bool:
        is_method = callable(getattr(type(self), name, None))
        is_own = name in self._own_attributes or any(name in x.names for x in self._saved_fields)
        return not (name.startswith("_") or is_own or is_method)


class Convertible(Saveable):
    """A class that gensim has too."""

    def to_gensim(self) -> Any:
        """Return a copy as gensim's own class, which must be installed."""
        return export.convert(self)

    @classmethod
    def from_gensim(cls: type[Loaded], original: Any) -> Loaded:
        """Return a copy of one of gensim's objects, as an object of this class.

        Parameters
        ----------
        original : object
            gensim's object of the same class. A class of vectors also takes a whole model, and
            copies its `wv`.
        """
        is_ours = isinstance(original, Saveable)  # as it is under the alias
        contents = original._to_contents() if is_ours else contents_of(original)
        own = cls._own_part(contents)
        if (loader := cls._class_for(own.kind)) is None:
            raise TypeError(f"expected gensim's {cls._file_kind}, not {type(original).__name__}")
        own.arrays = {name: np.array(array) for name, array in own.arrays.items()}
        return loader._restored(own)


def read_contents(file: File, mmap: str | None) -> Contents:
    """Read a native file, or one that gensim saved."""
    try:
        return native.load(file, mmap)
    except native.PickleFoundError as found:
        opening = b"" if is_path(file) else bytes(found.args[1])  # a path is opened anew
    with open_to_read_bytes(file) as stream:
        saved = pickles.read(stream, opening, file, mmap)
    try:
        return contents_of(saved)
    except native.DAMAGE_ERRORS as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(
            f"cannot read {name_of(file)}: {cause}; if a gensim before 3.8 saved it, "
            "load and save it again with 3.8.3"
        ) from error


def _move_text_splitting(settings: dict[str, Any]) -> None:
    """The first release kept this among a model's added attributes, and not with its vectors."""
    if isinstance(splitting := settings.get("added", {}).get("text_splitting"), dict):
        settings.get("wv", settings).setdefault("text_splitting", splitting)


def _load_any(contents: Contents) -> Saveable:
    for package in _PACKAGES:
        if Saveable._class_for(contents.kind):
            break
        getattr(import_module(f"fastembed.{package}"), contents.kind, None)  # some load on demand
    if (loader := Saveable._class_for(contents.kind)) is None:
        raise ValueError(f"an added attribute is of the unknown kind {contents.kind!r}")
    return loader._restored(contents)
