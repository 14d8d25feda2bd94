from collections.abc import Callable
from enum import IntEnum

Kind = IntEnum(
    "Kind",
    "UNSEEN LETTER DIGIT GAP INVISIBLE JOINER UNDERSCORE APOSTROPHE POINT COMMA COLON TAG EMOJI HALF_FLAG MODIFIER",  # noqa: E501
)

class Boundaries:
    def __init__(self, kind_of: Callable[[str], int], lowers_ascii: bool) -> None: ...
    def spaced(self, text: bytes) -> bytes: ...
