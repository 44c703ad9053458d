"""How a model is named: `[torch:]NAME[@REVISION]` on Hugging Face, a folder or an endpoint."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from harkback.errors import InvalidInputError
from harkback.models.endpoint import SCHEME, Endpoint

DEFAULT_EMBEDDER = "intfloat/e5-small-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# With the default embedder, this gives a second opinion on what goes into a block of context.
JUDGE = "sentence-transformers/all-MiniLM-L6-v2"

_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>\w[\w.-]*))?", re.ASCII)
_E5 = re.compile(r"\be5-(small|base|large)\b(?!-instruct)")


@dataclass(frozen=True)
class ModelSpec:
    name: str
    revision: str | None = None
    torch: bool = False

    @classmethod
    def parse(cls, given: str | os.PathLike[str]) -> "ModelSpec":
        """Parse a model's name. A path object is always a folder, even if it looks like a name."""
        if isinstance(given, os.PathLike):
            path = os.fsdecode(given)
            if folder := _existing_folder(path):
                return cls(folder)
            raise InvalidInputError(
                f"There is no folder {path[:200]!r}. Give the path of one that holds a model, "
                "or a Hugging Face name as a string."
            )
        if given.startswith(SCHEME) or "://" in given:
            return cls(Endpoint.parse(given).name)
        name = given.removeprefix("torch:")
        torch = name != given
        if match := _HUB_NAME.fullmatch(name):
            return cls(match["name"], match["revision"], torch)
        if folder := _existing_folder(name):
            return cls(folder, None, torch)
        raise InvalidInputError(
            f"{given[:200]!r} does not name a model. Give a Hugging Face name such as "
            f"{DEFAULT_EMBEDDER!r}, or the path of a folder that holds one."
        )

    @property
    def is_folder(self) -> bool:
        return Path(self.name).is_absolute()

    @property
    def is_endpoint(self) -> bool:
        return self.name.startswith(SCHEME)

    def prompts(self, declared: dict[str, str]) -> tuple[str, str]:
        """Return the query and document prefixes, given the prompts that the model declares."""
        if not any(declared.values()) and _E5.search(Path(self.name).name):
            # E5 was trained with these, but its files do not say so.
            return "query: ", "passage: "
        return declared.get("query", ""), declared.get("document") or declared.get("passage", "")


def is_default_embedder(name: str) -> bool:
    """Return whether a model's name is the default's, also as a folder or at an endpoint."""
    return DEFAULT_EMBEDDER.partition("/")[2] in name


def _existing_folder(path: str) -> str | None:
    path = os.path.expanduser(path)
    return str(Path(path).resolve()) if os.path.isdir(path) else None
