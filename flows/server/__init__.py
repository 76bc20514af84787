"""Finding a Prefect server, or starting one."""
