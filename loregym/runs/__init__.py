"""Run folders: their files, the formats of earlier releases, and loading their agents."""
