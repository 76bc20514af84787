"""From a definition to a finished version: gather facts, decide, plan, run, commit."""

from shardwright import installed

installed.require_full("Building")
