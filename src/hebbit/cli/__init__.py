"""The `hebbit` command: one file a command, which parses, calls the library and prints.

A command imports the library inside its function, so that `--help` loads none of it.
"""
