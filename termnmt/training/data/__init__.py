"""From files of pairs to batches: reading, cleaning, aligning, marking and packing."""
