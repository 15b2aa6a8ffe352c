class LoadFailed(Exception):
    """The file is no hive, or is damaged beyond what Windows repairs."""
