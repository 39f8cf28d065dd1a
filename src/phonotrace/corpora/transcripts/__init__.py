"""Transcripts as people write them: their formats, their tiers, and the turns that those hold."""
