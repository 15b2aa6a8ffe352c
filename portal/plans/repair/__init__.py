"""Plans that restore a damaged key or file from a donor."""
