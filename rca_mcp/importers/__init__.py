"""Files in, snapshot out: a team's own exports, and the public data sets."""
