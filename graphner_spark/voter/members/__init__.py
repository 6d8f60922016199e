"""The voter's members. Each is its own table of settings, and is listed in `voter/settings.py`."""
