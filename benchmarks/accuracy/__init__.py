"""How often the default is right, beside peers."""
