"""Tells torq what a playbook does, as lines of JSON in a file. Results reach it already censored by no_log.

It also keeps a forecast's tasks in check mode.
"""

import fcntl
import json
import os
import sys

from ansible import context
from ansible.plugins.callback import CallbackBase

FACTS = ("gather_facts", "setup")


def write(event, **fields):
    with open(os.environ["TORQ_ANSIBLE_EVENTS"], "a", encoding="utf-8") as events:
        fcntl.flock(events, fcntl.LOCK_EX)
        events.write(json.dumps(dict(fields, event=event)) + "\n")


def parts(result):
    """Returns a result's host, task and values. ansible-core 2.19 made their names public."""
    if hasattr(result, "host"):
        return result.host, result.task, result.result
    return result._host, result._task, result._result


def items(values):
    """Returns the results of a loop's items, or else the task's own."""
    results = values.get("results")
    looped = [item for item in results if isinstance(item, dict)] if isinstance(results, list) else []
    return looped or [values]


def cause(result):
    """Returns the innermost error behind a failure, which ansible-core 2.19 and later keep out of its message."""
    event = getattr(getattr(result, "exception", None), "event", None)
    while getattr(event, "chain", None):
        event = event.chain.event
    return getattr(event, "msg", "")


def why(result):
    _, _, values = parts(result)
    failed = next((item for item in items(values) if item.get("failed") or item.get("unreachable")), values)
    if "censored" in failed:
        return "no_log hides the reason"
    texts = [str(failed.get(key) or "").strip() for key in ("msg", "reason", "stderr", "module_stderr")]
    if cause(result).rstrip(".") not in texts[0] and failed is values:
        texts.append(cause(result))
    if "rc" in failed and not texts[2]:
        texts.append(str(failed.get("stdout") or "").strip())
    if failed.get("failed_when_result") is True:
        texts.append("its failed_when is true")
    return "\n".join(text for text in texts if text) or "it gave no reason"


def is_conditional(values):
    return any(key in values for key in ("skip_reason", "skipped_reason", "false_condition"))


def never_changes(task):
    """Reports whether the task says that it only reads. All the conditions of changed_when must hold for a change."""
    conditions = task.changed_when if isinstance(task.changed_when, list) else [task.changed_when]
    return any(str(condition).strip().lower() == "false" for condition in conditions)


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "torq_events"

    play = None

    def report(self, event, result, **fields):
        host, task, _ = parts(result)
        write(event, host=host.get_name(), task=task.get_name(), **fields)

    def v2_playbook_on_vars_prompt(self, varname, private=True, prompt=None, encrypt=None, confirm=False,
                                   salt_size=None, salt=None, default=None, unsafe=None):
        # With nobody to ask, Ansible would go on with the text "None".
        if default is None:
            write("prompt", text=varname)
            sys.exit(1)

    def v2_playbook_on_play_start(self, play):
        self.play = play

    def v2_playbook_on_no_hosts_matched(self):
        write("unmatched", text=self.play.get_name())

    def v2_runner_on_start(self, host, task):
        # Nobody has approved a forecast, so no task may leave check mode to change a host. Its worker starts after
        # this, and check_mode may still be a template.
        held = context.CLIARGS["check"] and task.check_mode is not True and not never_changes(task)
        if held:
            task.check_mode = True
        write("start", host=host.get_name(), task=task.get_name(),
              reads=task.action.split(".")[-1] in FACTS, real=task.check_mode is not True, held=held)

    def v2_runner_on_ok(self, result):
        _, _, values = parts(result)
        if values.get("changed"):
            self.report("changed", result)
        elif any(item.get("skipped") and not is_conditional(item) for item in items(values)):
            self.report("unknown", result)

    def v2_runner_on_skipped(self, result):
        _, _, values = parts(result)
        if not all(is_conditional(item) for item in items(values)):
            self.report("unknown", result)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        if not ignore_errors:
            self.report("failed", result, text=why(result))

    def v2_runner_on_unreachable(self, result):
        self.report("unreachable", result, text=why(result))

    def v2_playbook_on_stats(self, stats):
        groups = self.play.get_variable_manager().get_vars().get("groups", {}) if self.play else {}
        write("end", hosts=sorted(stats.processed), failed=sorted(set(stats.failures) | set(stats.dark)),
              inventory=list(groups.get("all", [])))
