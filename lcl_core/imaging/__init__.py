"""One photograph: decoding, cropping, quality and fingerprint. Nothing here imports torch."""
