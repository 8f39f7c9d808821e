"""One module a command. Each registers itself on `app` and imports the library only when run."""
