"""Comparing methods: tables, charts, advice on K, the checks, and the paper's figures."""
