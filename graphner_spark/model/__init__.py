"""A whole model: how it is trained, stored and used on a batch of documents."""
