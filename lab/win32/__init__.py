"""What stands in for Windows behind the product's one class of imported functions."""
