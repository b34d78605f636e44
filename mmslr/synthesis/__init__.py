"""A multi-view corpus from a frontal one."""
