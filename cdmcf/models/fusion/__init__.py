"""Weng and Chuang's methods: trees of relations, pseudo-labels and their fusion."""
