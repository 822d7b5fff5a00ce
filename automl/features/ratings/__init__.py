"""Models of users and items: biases, factors and neighbours."""
