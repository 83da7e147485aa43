"""What plugins may use of the core's inner modules, by purpose. docs/plugins.md lists it."""
