"""The built-in plugins. Each is imported only when it is chosen."""
