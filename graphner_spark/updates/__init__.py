"""An output of `tag` as a store that is brought up to date: what to read, and each bucket's new files."""
