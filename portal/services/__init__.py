"""Who may control the Stream and Soap services, and how to change that. No Django, no I/O."""
