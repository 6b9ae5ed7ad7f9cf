"""From any table to batches of plain arrays: kinds, levels, labels and the schema."""
