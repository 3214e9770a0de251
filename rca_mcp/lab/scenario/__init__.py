"""Plans an incident: its faults, the history that holds them, and all the harmless things that happen beside them."""
