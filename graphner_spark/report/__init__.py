"""`graphner report`: one page about an output of `tag`, from a bounded sample of it."""
