"""The `crl` command's verbs. Each module has `run`, and loads torch only once it has to."""
