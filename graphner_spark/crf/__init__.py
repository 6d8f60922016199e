"""The conditional random field: features, lattice, trainers and model."""
