"""Translation by a language model behind an OpenAI-style chat endpoint. Imports no torch."""
