"""The `botorch-causal` command: files in and out."""

from botorch_causal.cli.entry import main

__all__ = ["main"]
