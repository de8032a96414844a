"""The `regrad` command. Commands import their work when they run, so that the help is quick."""
