"""Join a chat in Cursor's database to its transcript.

Their prompts and replies get the same ids. Their tool calls do not, so each exchange's calls are
taken from only one of the two.
"""

from harkback.memory.transfer.conversations import Conversation, Turn
from harkback.transcripts.earlier import Copy
from harkback.transcripts.formats.fields import latest


def outline(made: list[Turn]) -> Copy:
    updated = latest(turn.at for turn in made)
    return Copy(updated, tuple((turn.id, _is_said(turn)) for turn in made))


def continued(transcript: Copy, chat: Conversation, made: list[Turn]) -> list[Turn]:
    """Return the database's turns that the transcript has too, and then any that follow them.

    The shared turns are synced again, since a private or erased one keeps the title out.
    """
    ids = [id for id, _ in transcript.turns]
    said = {id for id, is_said in transcript.turns if is_said}
    shared = [turn for turn in made if turn.id in said]
    end = made.index(shared[-1]) + 1 if shared else 0
    later = made[end:] if any(map(_is_said, made[end:])) else []
    has_all = len(shared) == len(said)
    if not has_all or any(_is_said(turn) and turn.id not in said for turn in made[:end]):
        chat.title = None  # It may be made from a turn that is not synced here.
    if has_all or not later:  # Nothing is disputed, whatever their clocks say.
        chat.updated = latest((chat.updated, transcript.updated))
    if later and chat.kept is not None:
        before = ids[: ids.index(shared[-1].id) + 1] if shared else []
        chat.kept = {*before, *(turn.id for turn in later)}
    else:
        chat.kept = None
    return shared + later


def _is_said(turn: Turn) -> bool:
    return not turn.details
