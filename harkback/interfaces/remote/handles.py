"""The remote versions of a Store's handles. Only what has no route of its own is written out."""

from harkback import Session
from harkback.core import validation
from harkback.core.validation import Moment
from harkback.interfaces.remote import encoding
from harkback.interfaces.remote.connection import Connection
from harkback.interfaces.remote.routing import Remote, routed
from harkback.memory.kinds.delegations import Delegations
from harkback.memory.kinds.files import Files, FilesView
from harkback.memory.kinds.memories import Memories
from harkback.memory.kinds.qa import QA
from harkback.memory.kinds.snapshots import Snapshots
from harkback.memory.kinds.tools import Tools
from harkback.memory.kinds.traces import Traces
from harkback.memory.sessions.handle import Sessions


@routed("/v1/sessions")
class RemoteSessions(Remote, Sessions):
    pass


@routed("/v1/memories")
class RemoteMemories(Remote, Memories):
    pass


@routed("/v1/tools")
class RemoteTools(Remote, Tools):
    pass


@routed("/v1/snapshots")
class RemoteSnapshots(Remote, Snapshots):
    pass


@routed("/v1/traces")
class RemoteTraces(Remote, Traces):
    pass


@routed("/v1/delegations")
class RemoteDelegations(Remote, Delegations):
    pass


@routed("/v1/qa", keep=["graph_context"])
class RemoteQA(Remote, QA):
    pass


@routed("/v1/files", keep=["read"])
class RemoteFilesView(Remote, FilesView):
    pass


@routed("/v1/files", keep=["read"])
class RemoteFiles(Remote, Files):
    def as_of(self, moment: Moment) -> FilesView:
        validation.moment(moment, "as_of")
        past = encoding.encoded({"as_of": moment})
        return RemoteFilesView(self._connection, **self._bound, **past)


@routed("/v1/messages", renamed={"messages": "list"})
class RemoteSession(Remote, Session):
    def __init__(self, connection: Connection, name: str) -> None:
        self._name = name = validation.session_name(name)
        super().__init__(connection, session=name)
        self.tools = RemoteTools(connection, session=name)
        self.snapshots = RemoteSnapshots(connection, session=name)
        self.files = RemoteFiles(connection, session=name)
        self.qa = RemoteQA(connection, session=name)
        self.traces = RemoteTraces(connection, session=name)
        self.delegations = RemoteDelegations(connection, session=name)

    @property
    def name(self) -> str:
        return self._name
