# The preset that a command takes when it is given none.
demo: demo
tissue: tuned
