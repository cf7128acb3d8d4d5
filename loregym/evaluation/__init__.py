"""A policy on a split: playing its episodes and scoring them."""
