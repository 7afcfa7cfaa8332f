"""scikit-learn's conventions. It is never imported, unless it is the caller."""

import inspect
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any, Self

from cdmcf._core.errors import check_choice

OUTPUTS = ("default", "pandas", "polars")


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`.

    Where scikit-learn has been imported, what is raised is its `NotFittedError` too.

    Examples
    --------
    >>> import cdmcf
    >>> try:
    ...     cdmcf.Refiner().transform([[0.5]], groups="single")
    ... except cdmcf.NotFittedError as error:
    ...     print(error)
    this Refiner is not fitted; call fit first
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return not_fitted, self.args


def not_fitted(message: str) -> NotFittedError:
    # Whoever can name scikit-learn's error in an `except` has imported it.
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    return (NotFittedError if theirs is None else _both(theirs))(message)


@cache
def _both(theirs: type) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, theirs), {"__module__": "cdmcf"})


class Conventions:
    """Options that are the constructor's arguments, tags, routing, and the choice of output."""

    _sklearn_output_config: Mapping[str, str] = {}  # `clone` copies it by this name

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options, by name.

        Parameters
        ----------
        deep : bool
            Changes nothing, as no option is an estimator.

        Returns
        -------
        dict

        Examples
        --------
        >>> import cdmcf
        >>> cdmcf.Refiner(scale="logit").get_params()["scale"]
        'logit'
        """
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change options. All but `n_jobs` take effect at the next `fit`.

        Parameters
        ----------
        **params
            Arguments of the constructor.

        Returns
        -------
        self

        Examples
        --------
        >>> import cdmcf
        >>> cdmcf.Refiner().set_params(n_jobs=2)
        Refiner(n_jobs=2)
        """
        for name, value in params.items():
            check_choice("an option", name, self.get_params())
            setattr(self, name, value)
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` returns for an array or a data frame.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            "default" is the type that was passed. Until one is chosen, scikit-learn's
            `set_config(transform_output=)` decides.

        Returns
        -------
        self

        Examples
        --------
        >>> import cdmcf
        >>> model = cdmcf.Refiner().set_output(transform="pandas")
        >>> type(model.fit_transform([[0.1], [0.9]], groups="single")).__name__
        'DataFrame'
        """
        if transform is not None:
            check_choice("transform", transform, OUTPUTS)
            self._sklearn_output_config = {"transform": transform}
        return self

    @property
    def _output(self) -> str:
        if "transform" in self._sklearn_output_config:
            return self._sklearn_output_config["transform"]
        sklearn = sys.modules.get("sklearn")
        output: str = "default" if sklearn is None else sklearn.get_config()["transform_output"]
        check_choice("transform_output", output, OUTPUTS)
        return output

    def __repr__(self) -> str:
        defaults = self._defaults()
        shown = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False, multi_output=True),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(allow_nan=True, sparse=True, three_d_array=True),
        )

    def get_metadata_routing(self) -> object:
        """Ask scikit-learn to pass `groups` and `lengths` on.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest

        Examples
        --------
        >>> import cdmcf
        >>> cdmcf.Refiner().get_metadata_routing().fit.requests
        {'groups': True, 'lengths': True}
        """
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "transform", "score", "predict"):
            for name in ("groups", "lengths") if hasattr(self, method) else ():
                getattr(request, method).add_request(param=name, alias=True)
        # A Pipeline passes this even when it is None, and fails unless a step knows the name.
        request.score.add_request(param="sample_weight", alias=None)
        return request
