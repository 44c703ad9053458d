"""Run what `connect` has installed, as each agent would."""

import json

from harkback.interfaces.connect.clients import CLIENTS
from harkback.interfaces.connect.connections import Connection
from tests.support.projects import finished


def handler(client, project, event):
    (hook,) = [one for one in Connection(CLIENTS[client], project).hooks() if one.event == event]
    return hook


def send(client, project, event, *, name=None):
    """Send an event to the installed hook. Returns the finished process."""
    line = handler(client, project, name or event["hook_event_name"]).command
    return finished(line, json.dumps(event).encode(), shell=isinstance(line, str))
