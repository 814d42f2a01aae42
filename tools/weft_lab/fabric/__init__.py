"""The simulated InfiniBand fabric. `container` runs on this machine, and the rest beside ibsim."""
