"""Audits of groups that nobody recorded, from each person's chance of being in each."""
