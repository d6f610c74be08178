"""The small local models, and the providers of language models. Vendor types stop here."""
