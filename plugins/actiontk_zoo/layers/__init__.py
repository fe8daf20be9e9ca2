"""Layers that several backbones share. Each is tested against its plain formula."""
