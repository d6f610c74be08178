"""One adapter a provider. Vendor types and errors stop here."""
