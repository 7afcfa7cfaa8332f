"""Tables and timelines, made from users' arrays and frames, and joined."""
