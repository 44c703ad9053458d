"""The name of a model behind an OpenAI-compatible endpoint: `openai:MODEL@URL[#OPTIONS]`."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from harkback.errors import InvalidInputError

SCHEME = "openai:"
KEY_VARIABLE = "HARKBACK_EMBEDDER_API_KEY"

# These errors never quote their input, which may contain an API key.
_FORM = (
    "Name an endpoint's model as openai:MODEL@URL, "
    "such as openai:nomic-embed-text@http://localhost:11434/v1."
)
_NAME = re.compile(rf"{SCHEME}(?P<model>.+?)@(?P<url>https?://[^#]*)(#(?P<options>.*))?")
_MAX_NAME_LENGTH = 1000
_OPTIONS = ("dimensions", "query_prefix", "document_prefix")


@dataclass(frozen=True)
class Endpoint:
    """The settings that determine a text's vector. Stores save `name`, so it has no API key."""

    model: str
    url: str
    dimensions: int | None = None
    query_prefix: str | None = None
    document_prefix: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, str) or not re.fullmatch(r"(?!.*://)[^\s#]+", self.model):
            raise InvalidInputError(f"The model's name is missing, or is not one word. {_FORM}")
        url = checked_url(self.url, _FORM, KEY_VARIABLE, risk="the store would keep it")
        object.__setattr__(self, "url", url.removesuffix("/embeddings"))
        if self.dimensions is not None and (
            type(self.dimensions) is not int or self.dimensions < 1
        ):
            raise InvalidInputError("dimensions must be a whole number above 0, or be left out.")
        if not all(isinstance(p, str | None) for p in (self.query_prefix, self.document_prefix)):
            raise InvalidInputError("query_prefix and document_prefix must be strings.")
        if len(self.name) > _MAX_NAME_LENGTH or not self.name.isprintable():
            raise InvalidInputError(
                f"With its URL and prefixes, the model's name must be at most {_MAX_NAME_LENGTH:,} "
                "printable characters. Shorten it."
            )

    @classmethod
    def parse(cls, name: str) -> "Endpoint":
        if not (match := _NAME.fullmatch(name)):
            raise InvalidInputError(f"The embedder's name is incomplete. {_FORM}")
        options = dict(parse_qsl(match["options"] or "", keep_blank_values=True))
        if options.keys() - _OPTIONS:
            raise InvalidInputError(f"After the #, a name takes only {', '.join(_OPTIONS)}.")
        size = options.pop("dimensions", None)
        dimensions = None if size is None else int(size) if re.fullmatch("[0-9]{1,9}", size) else 0
        return cls(match["model"], match["url"], dimensions, **options)

    @property
    def name(self) -> str:
        given = {name: value for name in _OPTIONS if (value := getattr(self, name)) is not None}
        options = urlencode(given, safe=":", quote_via=quote)
        return f"{SCHEME}{self.model}@{self.url}" + (f"#{options}" if options else "")


def checked_url(
    url: object,
    form: str,
    key_variable: str,
    risk: str = "errors would show it",
    what: str = "The endpoint's URL",
) -> str:
    """Validate and normalise the URL, so that equal endpoints have equal names."""
    try:
        parts = urlsplit(url if isinstance(url, str) and re.fullmatch(r"[!-~]+", url) else "")
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise InvalidInputError(f"{what} is not an http or https address. {form}")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InvalidInputError(
            f"{what} has a user, a password or a query, and {risk}. "
            f"Take that out, and put any key in ${key_variable}."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"
