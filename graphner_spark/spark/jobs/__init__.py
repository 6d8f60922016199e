"""Whole runs, from files to a staged output: the stages of one command, put together."""
