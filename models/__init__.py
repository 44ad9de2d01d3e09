"""The shipped weights, their card, and the recipe that makes them."""
