"""How a model is named: `[torch:]NAME[@REVISION]`, a Hugging Face name or a folder."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from harkback.errors import InvalidInputError

DEFAULT_EMBEDDER = "intfloat/e5-small-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>\w[\w.-]*))?", re.ASCII)
_E5 = re.compile(r"\be5-(small|base|large)\b(?!-instruct)")


@dataclass(frozen=True)
class ModelSpec:
    name: str
    revision: str | None = None
    torch: bool = False

    @classmethod
    def parse(cls, text: str) -> "ModelSpec":
        name = text.removeprefix("torch:")
        torch = name != text
        if match := _HUB_NAME.fullmatch(name):
            return cls(match["name"], match["revision"], torch)
        if os.path.isdir(folder := os.path.expanduser(name)):
            return cls(str(Path(folder).resolve()), None, torch)
        raise InvalidInputError(
            f"{text[:200]!r} does not name a model. Give a Hugging Face name such as "
            f"{DEFAULT_EMBEDDER!r}, or the path of a folder that holds one."
        )

    @property
    def is_folder(self) -> bool:
        return Path(self.name).is_absolute()

    def prompts(self, declared: dict[str, str]) -> tuple[str, str]:
        """The prefixes for queries and for documents, given those that the model declares."""
        if not any(declared.values()) and _E5.search(Path(self.name).name):
            # E5 was trained with these, but its files do not say so.
            return "query: ", "passage: "
        return declared.get("query", ""), declared.get("document") or declared.get("passage", "")
