"""What our estimators add to scikit-learn's base classes. Importing this module loads that."""

from typing import Any

from fastembed._base import checks
from fastembed.formats.saveable import Saveable

checks.optional_module("sklearn", "sklearn")  # This gives the install line if it is missing.

from sklearn.base import (  # noqa: E402
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    clone,
)
from sklearn.utils.validation import check_is_fitted  # noqa: E402

__all__ = [
    "ClassNamePrefixFeaturesOutMixin",
    "ClassifierMixin",
    "TextEstimator",
    "TransformerMixin",
    "clone",
]


class TextEstimator(BaseEstimator, Saveable):
    """An estimator whose samples are texts, and which can be saved once it is fitted."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.string, inputs.one_d_array, inputs.two_d_array = True, True, False
        return tags

    def _check_fitted(self) -> None:
        check_is_fitted(self, msg="this %(name)s is not fitted; call fit first")

    def _check_before_saving(self) -> None:
        self._check_fitted()
        super()._check_before_saving()
