"""Tables, read once for every format into the model that quoting, checking and computing share."""
