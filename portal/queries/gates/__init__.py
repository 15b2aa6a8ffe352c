"""What must hold before each step. A gate is one function; unknown blocks like failed."""
