"""Word vectors and a cluster hierarchy, learned from unlabelled text or read from a file."""
