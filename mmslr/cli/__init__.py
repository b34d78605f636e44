"""The commands, by job. Each one parses, calls and prints."""
