"""From files to conversations, pairs and batches."""
