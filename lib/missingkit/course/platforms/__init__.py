"""The file formats of each learning platform: downloads, gradebook files and feedback.

To add a platform, subclass `base.Platform` in a new module, and list it in `registry.PLATFORMS`.
"""
