"""The `kinetrace` command. Each subcommand imports the library when it runs, so help is quick."""

from kinetrace.cli.app import main

__all__ = ["main"]
