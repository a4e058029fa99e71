"""What a group value is, and the one encoder of groups."""
