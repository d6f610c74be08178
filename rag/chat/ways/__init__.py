"""The ways of answering: one module for each route."""
