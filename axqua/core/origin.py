"""What a run or a result was made from, and the one comparison that tells whether that is still so."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Self

from axqua.core.files import digest

DISCOVERED = "discovered:"  # before the name of a part that axqua searches for, such as an imported script


class Origin(dict[str, str]):
    """The SHA-256 of each part, under the name by which a message calls that part.

    A search may find other parts on another machine, or in another release, although the model is the same.
    So a `DISCOVERED` part is left out of the `key`, and is compared only where both origins have it.
    """

    @classmethod
    def of(cls, contents: Mapping[str, Any]) -> Self:
        """From the content of each part: anything that JSON can hold, with numpy arrays anywhere in it."""
        texts = {name: json.dumps(content, sort_keys=True, default=_array_digest) for name, content in contents.items()}
        return cls({name: digest(text) for name, text in texts.items()})

    @property
    def discovered(self) -> dict[str, str]:
        return {name: content for name, content in self.items() if name.startswith(DISCOVERED)}

    @property
    def key(self) -> str:
        """One digest of the whole, under which stored things are filed."""
        return digest({name: content for name, content in self.items() if not name.startswith(DISCOVERED)})

    def differences(self, other: Mapping[str, str]) -> list[str]:
        """The names of the parts that differ, or that only one of the two has."""
        in_both = self.keys() & other.keys()
        compared = [name for name in {*self, *other} if name in in_both or not name.startswith(DISCOVERED)]
        return sorted(name.removeprefix(DISCOVERED) for name in compared if self.get(name) != other.get(name))


def _array_digest(array: Any) -> Any:
    """Numbers are hashed as bytes, because millions of them take long to write as text."""
    if array.dtype.hasobject:
        return array.tolist()
    return [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
