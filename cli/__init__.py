"""The `armlet` command. Each module of `commands/` is one subcommand."""
