"""The boosted model that `AutoBayes` and `compare` try."""

from posteriori.learning.candidates import Candidate

CANDIDATES: list[Candidate] = []
