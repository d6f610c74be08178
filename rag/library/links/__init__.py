"""Web pages and files that a user adds by their address."""
