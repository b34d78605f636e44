"""A recognizer from a few examples of each sign. N is examples, C signs and D a vector's width."""
