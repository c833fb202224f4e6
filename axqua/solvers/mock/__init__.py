"""A mock solver: real but simple physics, in a fraction of a second."""
