"""The lab: Debian hosts in containers, reached over SSH like real ones."""
