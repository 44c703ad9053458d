"""A private PostgreSQL server on the loopback address, for the tests and the benchmark."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

BINARIES = "HARKBACK_POSTGRES_BIN"
MISSING = f"No PostgreSQL with pgvector: put its initdb on PATH, or name its folder in {BINARIES}."
PGBOUNCER = "HARKBACK_PGBOUNCER"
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
        self._user = _UNPRIVILEGED if _is_root() else None
        self.port = _free_port()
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


def find_pgbouncer() -> str | None:
    return os.environ.get(PGBOUNCER) or shutil.which("pgbouncer")


@contextmanager
def pooled(binary: str, url: str, **settings: object) -> Iterator[str]:
    """Run PgBouncer in front of a test server's database, and yield the URL through it."""
    server, port = urlsplit(url), _free_port()
    place = {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": ""}
    chosen = place | {"auth_type": "trust", "pool_mode": "transaction"} | settings
    if _is_root():
        chosen["user"] = _UNPRIVILEGED
    lines = [
        "[databases]",
        f"{server.path[1:]} = host=127.0.0.1 port={server.port}",
        "[pgbouncer]",
        "auth_file = users.txt",
        *(f"{name} = {value}" for name, value in chosen.items()),
    ]
    with tempfile.TemporaryDirectory(prefix="harkback-pgbouncer-") as folder:
        os.chmod(folder, 0o755)
        configuration, log = Path(folder, "pgbouncer.ini"), Path(folder, "log")
        configuration.write_text("\n".join(lines) + "\n", encoding="utf-8")
        Path(folder, "users.txt").write_text(f'"{server.username}" ""\n', encoding="utf-8")
        with log.open("wb") as output:
            process = subprocess.Popen([binary, configuration], cwd=folder, stderr=output)
        try:
            while b"process up" not in log.read_bytes():
                if process.poll() is not None:
                    raise RuntimeError(f"PgBouncer failed: {log.read_bytes()!r}")
                time.sleep(0.01)
            yield url.replace(f":{server.port}/", f":{port}/")
        finally:
            process.kill()
            process.wait()


def _is_root() -> bool:
    return os.name == "posix" and os.geteuid() == 0


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
