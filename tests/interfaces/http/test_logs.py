"""The server's log grows at a bounded rate, whatever goes wrong."""

import logging

from harkback.interfaces.http.logs import logging_to_stderr


def test_a_repeated_error_is_logged_once_a_minute_with_a_count(capsys):
    log, now = logging.getLogger("harkback.http"), 0
    with logging_to_stderr(lambda: now):
        for now in (0, 1, 59, 60, 61):  # noqa: B007
            log.error("%s", "The disk is full.")
            log.info("A request")
        log.error("%s", "Something else.")
    lines = [line.partition(" ")[2] for line in capsys.readouterr().err.splitlines()]
    assert lines.count("info A request") == 5
    assert [line for line in lines if line.startswith("error")] == [
        "error The disk is full.",
        "error The disk is full. (2 more since it was last logged)",
        "error Something else.",
    ]
