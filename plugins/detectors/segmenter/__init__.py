"""A small lesion segmenter as a detector plugin."""
