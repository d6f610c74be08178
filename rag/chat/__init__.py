"""A question becomes a stream of events that ends in a cited answer."""
