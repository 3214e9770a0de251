"""What a snapshot shows: changed series, log patterns, slow spans, health and the onset. It knows no answer."""
