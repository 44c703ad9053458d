"""A private PostgreSQL server on the loopback address, for the tests and the benchmark."""

import os
import shutil
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

BINARIES = "HARKBACK_POSTGRES_BIN"
MISSING = f"No PostgreSQL with pgvector: put its initdb on PATH, or name its folder in {BINARIES}."
_UNPRIVILEGED = "nobody"  # PostgreSQL refuses to run as root.


def find_binaries() -> Path | None:
    if named := os.environ.get(BINARIES):
        return Path(named).absolute()
    if not (initdb := shutil.which("initdb")):
        return None
    folder = Path(initdb).resolve().parent
    if not (folder / "pg_config").exists():
        return None
    shared = subprocess.check_output([folder / "pg_config", "--sharedir"], text=True).strip()
    return folder if Path(shared, "extension", "vector.control").exists() else None


class Server:
    """A server whose data is in `folder`. The data is created if missing, and never removed."""

    def __init__(self, binaries: Path, folder: Path, settings: Mapping[str, str]) -> None:
        self.folder = folder
        self._binaries = binaries
        self._user = _UNPRIVILEGED if os.name == "posix" and os.geteuid() == 0 else None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        if not (folder / "PG_VERSION").exists():
            folder.mkdir(parents=True, exist_ok=True)
            if self._user:
                shutil.chown(folder, self._user)
            # A language's collation, as most servers have, and which Harkback must not follow.
            locale = ("--locale=C", "--locale-provider=icu", "--icu-locale=en-US")
            self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync", *locale)
        place = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        self._options = " ".join(
            f"-c {name}={value}" for name, value in {**place, **settings}.items()
        )

    def start(self) -> None:
        self._run("pg_ctl", "start", "-w", "-t", "600", "-l", "server.log", "-o", self._options)

    def stop(self, mode: str = "fast") -> None:
        """Stop the server. The mode `immediate` is a crash, which the next start recovers from."""
        self._run("pg_ctl", "stop", "-w", "-t", "600", "-m", mode)

    def url(self, database: str, user: str = "postgres") -> str:
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        """Run a statement as the superuser, outside any store's database."""
        return sql(self.url("postgres"), statement)

    def _run(self, program: str, *arguments: str) -> None:
        done = subprocess.run(
            [self._binaries / program, *arguments],
            cwd=self.folder,
            env=os.environ | {"PGDATA": str(self.folder.absolute())},
            user=self._user,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            log = self.folder / "server.log"
            ending = log.read_text()[-1000:] if log.exists() else ""
            raise RuntimeError(f"{program} failed: {done.stderr}{ending}")


def sql(url: str, statement: str, *parameters: object) -> list[tuple[Any, ...]]:
    """Run a statement directly, with Harkback's schema on the search path."""
    import psycopg

    with psycopg.connect(url, autocommit=True, options="-c search_path=harkback,public") as link:
        cursor = link.execute(statement.encode(), parameters or None)
        return cursor.fetchall() if cursor.description else []
