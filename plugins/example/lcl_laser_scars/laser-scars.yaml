# `quick`, with patches around laser scars.
extends: quick
detector: scar-template
mining: {threshold: 0.7}
