"""Prefect flows: the order of the steps, and what it takes to run them."""

import os

from shardwright import installed

installed.require_full("Running a flow")

# Prefect reads its settings once, when it is imported.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}.items():
    os.environ.setdefault(_name, _value)
