"""Times LCL beside its peers. See docs/performance.md."""
