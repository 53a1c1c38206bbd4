"""Internal. The Pauli-frame engine. Its modules are imported one by one, since some of them load Stim."""
