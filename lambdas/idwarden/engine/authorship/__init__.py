"""Who introduced each live value, worked out from the calls on the resource. Pure."""
