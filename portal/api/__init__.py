"""The API: parse, call a query or an action, present."""
