"""The store's side of `learn`, on a server. The model is asked from this process."""

from collections.abc import Sequence

from harkback.interfaces.remote.decoding import decoded
from harkback.interfaces.remote.routing import Remote, call
from harkback.memory.learning.protocol import Proposal
from harkback.memory.learning.reading_list import Entry, Filed, Unread


class RemoteReadingList(Remote):
    def unread(self) -> Unread:
        return decoded(Unread, call(self, "learn/unread"))

    def entries(self, references: Sequence[str]) -> dict[str, Entry]:
        return dict(call(self, "learn/read", references=references)["entries"])

    def known(self, references: Sequence[str]) -> list[Entry]:
        return list(call(self, "learn/read", references=references)["known"])

    def file(self, references: Sequence[str], proposals: Sequence[Proposal]) -> Filed:
        facts = [fact._asdict() for fact in proposals]
        return decoded(Filed, call(self, "learn/file", references=references, proposals=facts))
