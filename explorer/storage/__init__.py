"""Files, keys, resumable tasks and the cache. It knows nothing of concepts."""
