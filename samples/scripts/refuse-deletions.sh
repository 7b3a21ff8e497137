#!/bin/sh
# Fails the run, before anybody is asked to approve it, if the plan would delete something.
if grep -Eq '"actions":\[[^]]*"delete"' "$TORQ_TF_PLAN_JSON_PATH"; then
  echo "the plan for $TORQ_GRAIN deletes a resource" >&2
  exit 1
fi
echo "the plan for $TORQ_GRAIN deletes nothing"
