"""Every write: permission, one transaction, an audit row, and any job after the commit."""
