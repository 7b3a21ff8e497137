"""Hands a map of outputs to torq. As an action, it runs on the agent, whichever host its task is for."""

import datetime
import fcntl
import json
import os
from collections.abc import Iterable, Mapping

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase


def plain(value):
    """Converts what json cannot write by itself."""
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Mapping):
        return dict(value)
    if is_encrypted(value):
        return str(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError("JSON has no %s" % type(value).__name__)


def is_encrypted(value):
    return "Encrypted" in type(value).__name__


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset(["outputs"])
    _requires_connection = False

    def run(self, tmp=None, task_vars=None):
        result = super().run(tmp, task_vars)
        outputs = self._task.args.get("outputs")
        if not isinstance(outputs, Mapping):
            raise AnsibleActionFail("outputs must be a map of names and values")
        event = {
            "event": "outputs",
            "host": task_vars["inventory_hostname"],
            "task_id": self._task._uuid,
            "outputs": outputs,
            "no_log": bool(self._task.no_log),
        }
        try:
            line = json.dumps(event, default=plain, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
        except (TypeError, ValueError) as error:
            raise AnsibleActionFail("the outputs cannot be written as JSON: %s" % error)
        with open(os.environ["TORQ_ANSIBLE_EVENTS"], "a", encoding="utf-8", errors="replace") as events:
            fcntl.flock(events, fcntl.LOCK_EX)
            events.write(line + "\n")
        result.update(changed=False, exported=[str(name) for name in outputs])
        return result
