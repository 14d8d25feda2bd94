"""scikit-learn's conventions for arguments, without depending on it."""

import inspect
from functools import cache
from typing import Any, TypeVar

import numpy as np

Self = TypeVar("Self", bound="Estimator")


class NotFittedError(ValueError, AttributeError):
    """scikit-learn's error of this name has the same bases."""


class Estimator:
    """Keeps its constructor's arguments as attributes, unchecked until they are used."""

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        return {name: each.default for name, each in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self: Self, **params: Any) -> Self:
        if unknown := [name for name in params if name not in self._defaults()]:
            choices = ", ".join(self._defaults())
            raise ValueError(f"invalid parameter {unknown[0]!r}; choose from {choices}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        params, defaults = self.get_params(), self._defaults()
        given = (f"{k}={v!r}" for k, v in params.items() if repr(v) != repr(defaults[k]))
        return f"{type(self).__name__}({', '.join(given)})"

    def _not_fitted(self) -> NotFittedError:
        return NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")


class TextTransformer(Estimator):
    def __sklearn_is_fitted__(self) -> bool:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # only scikit-learn calls this

        tags = utils.Tags(None, utils.TargetTags(required=False), utils.TransformerTags())
        tags.input_tags = utils.InputTags(one_d_array=True, two_d_array=False, string=True)
        return tags

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise self._not_fitted()


def column_of(texts: Any) -> Any:
    """Return texts as something to iterate over, also if they come as a table's one column."""
    if isinstance(texts, str | bytes):
        raise ValueError("X must be a list of texts, not one text; put it in brackets")
    if getattr(texts, "ndim", 1) != 2:
        return texts
    if texts.shape[1] != 1:
        raise ValueError(f"X must be one column of texts, not of shape {texts.shape}")
    return np.asarray(texts)[:, 0]
