"""`llm:NAME`: a large language model behind an OpenAI-compatible chat API. See docs/llm.md."""
