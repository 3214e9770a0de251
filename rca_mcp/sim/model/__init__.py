"""The causal model: a system, its knobs, and how time moves it. It knows nothing of faults."""
