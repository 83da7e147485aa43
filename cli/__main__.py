"""`python -m lcl_cli`, which is how torchrun starts LCL."""

from .main import main

main()
