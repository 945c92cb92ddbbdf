"""Memories: what users store patterns in, recall from and save."""
