# The latent factor model as Abbas and Sivaswamy describe it: raw pixels and raw scores.
extends: tuned
model: {normalise: false, taper: null, dihedral: false, noise_floor: 0, standardise: false, penalty: 1}
