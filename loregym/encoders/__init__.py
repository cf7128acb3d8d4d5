"""Token features, lexical or from a Hugging Face model: loading, batching and the cache."""
