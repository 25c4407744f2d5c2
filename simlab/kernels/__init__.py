"""Every compiled function. Arrays and scalars go in and out; callers allocate and validate.

A kernel is written for one replication and runs on `lanes.WIDTH` of them at once.
"""
