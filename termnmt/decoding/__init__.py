"""From segments of text to checked translations: strategies, search and retries."""
