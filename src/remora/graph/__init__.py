"""Named things and their links. An entity is no more than what its evidence says, and goes when that goes."""
