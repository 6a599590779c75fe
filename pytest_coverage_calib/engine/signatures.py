"""A function's parameters, without its annotations, which may name what exists only for a type checker."""

import inspect
from annotationlib import Format
from collections.abc import Callable


def signature_of(function: Callable[..., object]) -> inspect.Signature:
    return inspect.signature(function, annotation_format=Format.STRING)
