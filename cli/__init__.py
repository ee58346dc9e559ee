"""The commands: parse, call, print. Heavy imports stay inside each command's function."""
