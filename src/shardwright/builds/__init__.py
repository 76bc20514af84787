"""From a definition to a finished version: gather facts, decide, plan, run, commit."""
