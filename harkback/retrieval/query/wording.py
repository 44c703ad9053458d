"""What the wording of a query says about it, whatever the scope holds."""

import functools

import regex

from harkback.indexes.text.analysis import query_terms
from harkback.indexes.text.english import STOP_WORDS
from harkback.indexes.text.patterns import lazy_re, lazy_regex

_WORD = lazy_regex(r"[\p{L}\p{N}\p{M}]+")
_CLITIC = lazy_regex(r"['’](?:s|d|m|ll|re|ve)\b")
_SENTENCE_END = lazy_re(r"(?<![.!?])[.!?]++(?:\s|$)|\n")
_LATIN = lazy_regex(r"\p{Latin}+")
_OTHER_LETTER = lazy_regex(r"[\p{L}--\p{Latin}]", regex.VERSION1)
_DRAWN_OUT = lazy_regex(r"(\w)\1\1+|(y)y\b")
# A query with more terms than this names its own subject, whatever else it points to.
_MAX_TERMS_OF_A_FOLLOW_UP = 6


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Each class is a signal of the fitted ranking, so a change here needs a new fit.
WORD_CLASSES = {
    "i": _set("i me my mine myself"),
    "my": _set("my mine our ours"),
    "we": _set("we us our ours"),
    "you": _set("you your"),
    "did": _set("did was were had"),
    "now": _set("now current currently still latest"),
    "every": _set("all many total which list every each altogether"),
    "advice": _set("recommend suggest ideas should tips plan help pick"),
    "when": _set("when long"),
    "what": _set("what whats who where which"),
    "how": _set("how why explain"),
    "the": _set("the"),
    "a": _set("a an"),
    "pointer": _set(
        "it its that thats this these those them they their theirs he him his she her hers there "
        "one ones mine ours same again other so"
    ),
}
_CONTINUES = lazy_regex(r"\W*(?:(?:ok|okay)\W+)?(?:and|but|also|what about|how about)\b")
_SEVERAL = lazy_regex(
    r"\b(?:all|every|everything|each|list|total|altogether|how (?:many|often))\b"
    r"|\b(?:which|what)(?: \w+)? (?:\w\w\w+[^\Wsu]s|people) (?:did|do|have|had|are|were|i|we)\b"
    r"|\b(?:where|who|what) have (?:i|we)\b"
)
_DONE = lazy_regex(
    r"\b(?:did|have|had) (?:i|we)\b|\b(?:i|we)(?:['’]ve| have)? (?:\w+ed|took|went)\b"
)
# Not "how old", "first name" or "before the flight".
_PAST = lazy_regex(
    r"\b(?:previous(?:ly)?|original(?:ly)?|former(?:ly)?|initial(?:ly)?|back then"
    r"|(?<!(?:as|like) (?:i|we|you) (?:said|mentioned|told you) )earlier"
    r"|used to|at first|(?<!(?:how|years?)[ -])old)\b"
    r"|\b(?:did|was|were|had)\b.{0,200}\b(?:before|first|use to|prior)\b|\bbefore\W*$"
)
_ME = r"(?:me|myself|us|(?:the|this) user|(?:this|the|my|our) (?:project|repo|codebase))"
_PROFILE = lazy_re(
    r"(?:(?:so|hey|hi|ok|okay|and|please|just|curious|now|claude|can you|could you|tell me|show me"
    r"|remind me|list|summari[sz]e) )*"
    r"(?:(?:what|how much|everything|all|anything|do you (?=know|remember))(?: ?(?:else|all|exactly"
    r"|things|facts|info|information|memories|that|is|do|did|have|you|u|i|already|still"
    r"|actually))* ?"
    r"(?:know|known|remember|recall|learned|learnt|stored|saved|got|have|told you|tell me)"
    rf"(?: anything| much)? (?:about|of|on) {_ME}"
    rf"|(?:about|describe) {_ME}|who am i|do you (?:know|remember) (?:me|who i am)"
    r"|what do you (?:know|remember)"
    r"|(?:what (?:is |are )?|show )?(?:in )?(?:my|(?:the )?user) (?:profile|preferences))"
    r"(?: (?:so far|now|already|again|exactly|then|please|at all"
    r"|from (?:our|previous|past)(?: \w+){1,2}))*"
)
_LEFT_OFF = lazy_re(
    r"\b(?:where (?:did |had |have )?(?:we|i|you) "
    r"(?:left off|leave off|left it|stop(?:ped)?|g[eo]t to)"
    r"|where (?:were we|was i|we were)|what (?:were we|was i) (?:doing|working on)"
    r"|what did (?:we|i) (?:do|work on) last (?:time|session)|what (?:is )?left to do"
    r"|(?:continue|resume|carry on|pick (?:it |this )?up)(?: from| with)? "
    r"(?:(?:the|our|my) )?(?:last|previous|yesterday)"
    r"(?: (?:time|session|chat|conversation|work))?)\b"
)
_AROUND_LEFT_OFF = STOP_WORDS | _set(
    "continue resume carry pick up let lets please ok okay hi hey good morning back go keep going "
    "work working first right now last time session yesterday night week remind tell exactly "
    "start get"
)
_THANKS = _set(
    "thanks thank thx ty tysm ta cheers obliged appreciate appreciated gracias danke merci grazie "
    "obrigado obrigada спасибо 谢谢 多谢 ありがとう ありがとうございます"
)
_PLEASANTRIES = _THANKS | _set(
    "ok okay k yes yep yeah ya yup aye sure no nope nah fine good great nice cool sweet "
    "perfect lovely brilliant excellent awesome amazing wonderful super splendid grand right "
    "alright agreed approved understood noted gotcha lgtm hi hello hey hiya morning afternoon "
    "evening night bye goodbye proceed continue go got sounds sense worked works haha lol wow "
    "brill fab ace neat champion legend lifesaver star gem genius hero gday howdy yo gladly"
)
# These say nothing beside a pleasantry, as in "go ahead" or "that makes sense".
_PADDING = _set(
    "a again all am are as by do for i is it me much on so that then there this to too very you "
    "your why not be ahead carry let lets looks makes make lot many really well back now done "
    "helps helpful exactly oh ah ooh omg mate man see later stuff one job thats im youre "
    "needed hope only away fire crack means honestly ur u friend pal buddy bunch million ever "
    "kindly idea fixed sorted love absolute totally clear just please can"
)
_STOCK_PHRASE = lazy_regex(
    r"\b(?:for (?:the|your) help|what i needed|did the trick|(?:good|great|nice) work|my friend)\b"
)
# Common in Spanish, Portuguese, French, Italian, German or Dutch, and not English words.
_FOREIGN = _set(
    "el la los las un una unos que qué cómo cuál cuándo cuánto dónde quién por para con del mi mis "
    "es está y de en se su al lo em um uma meu minha não qual quando como onde quem é da dos "
    "le les des du une est je mon ma mes quel quelle où qui pour avec dans ce et il au sur pas "
    "che di mio mia è sono gli der das den dem ein eine einen ich ist sind mein meine meinen mir "
    "wie wo wer wann warum welche und nicht mit für von zu auf habe kann het een ik mijn wat hoe"
)


@functools.lru_cache(maxsize=8)
def words(query: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_CLITIC.sub("", query.lower())))


def sentences(query: str) -> list[str]:
    return [each for each in _SENTENCE_END.split(query) if each.strip()] or [query]


def is_bare(query: str) -> bool:
    """Return whether the query is keywords, as typed into a search box, and not a sentence."""
    return STOP_WORDS.isdisjoint(words(query))


def opens_with_pleasantry(query: str) -> bool:
    return not _PLEASANTRIES.isdisjoint(words(query)[:2])


@functools.lru_cache(maxsize=8)
def is_pleasantry(query: str) -> bool:
    """Return whether the query only thanks, greets or agrees."""
    text = " ".join(map(_shortened, words(query)))
    said = set(_STOCK_PHRASE.sub("ok", text).split())
    if _PLEASANTRIES.isdisjoint(said):
        return False
    rest = said - _PLEASANTRIES - _PADDING
    if "?" in query:
        return not rest and "you" in said  # "Morning, you alright?"
    # Thanks come with any word of praise.
    return not rest or (len(rest) == 1 and not _THANKS.isdisjoint(said) and "now" not in said)


@functools.lru_cache(maxsize=4096)
def _shortened(word: str) -> str:
    """Turn "sooo" into "so"."""
    return _DRAWN_OUT.sub(r"\1\2", word)


def is_thanks(query: str) -> bool:
    """Return whether the query thanks, perhaps with a few parting words, and asks nothing."""
    said = words(query)
    return not _THANKS.isdisjoint(said) and (
        is_pleasantry(query) or (len(said) <= 8 and "?" not in query and "now" not in said)
    )


@functools.lru_cache(maxsize=8)
def is_foreign(query: str) -> bool:
    """Return whether the query is evidently not in English."""
    if not query.isascii() and len(_OTHER_LETTER.findall(query)) > 2 * len(_LATIN.findall(query)):
        return True
    first, *others = _WORD.findall(query) or [""]
    # One such word may be a name or a loan, unless other letters or marks go with it.
    foreign = sum(word in _FOREIGN for word in (first.lower(), *others)) + (not query.isascii())
    return foreign > 1 and foreign > sum(word in STOP_WORDS for word in words(query))


def asks_for_the_profile(query: str) -> bool:
    """Return whether the query asks about the person as a whole, as "who am I?" does."""
    return len(said := words(query)) <= 16 and bool(_PROFILE.fullmatch(" ".join(said)))


def asks_to_continue(query: str) -> bool:
    """Return whether the query only asks to go on with the last chat, naming no subject."""
    rest, count = _LEFT_OFF.subn("", " ".join(words(query)))
    return bool(count) and _AROUND_LEFT_OFF.issuperset(rest.split())


def points_back(query: str) -> bool:
    """Return whether the query seems to lean on what was just said, as "and his number?" does."""
    said = set(words(query))
    return len(query_terms(query)) <= _MAX_TERMS_OF_A_FOLLOW_UP and bool(
        said <= STOP_WORDS or said & WORD_CLASSES["pointer"] or _CONTINUES.match(query.lower())
    )


@functools.lru_cache(maxsize=8)
def asks_for_several(query: str) -> bool:
    """Return whether the query counts or lists things, as "which trips did I take?" does."""
    return bool(_SEVERAL.search(query.lower()))


def lists_events(query: str) -> bool:
    """Return whether the query lists what was done. A count is not such a list: it can be stale."""
    lowered = query.lower()
    return asks_for_several(query) and "how many" not in lowered and bool(_DONE.search(lowered))


def asks_about_the_present(query: str) -> bool:
    return not WORD_CLASSES["now"].isdisjoint(words(query))


@functools.lru_cache(maxsize=8)
def asks_about_the_past(query: str) -> bool:
    # Not "Where do I live? My old bank wants to know".
    asked = query[: query.rfind("?") + 1] or query
    return not asks_about_the_present(query) and bool(_PAST.search(asked.lower()))
