"""The pages: parse, call a query or an action, present."""
