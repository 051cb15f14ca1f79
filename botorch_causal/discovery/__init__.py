"""Estimators and the bootstrap: a table goes in and a named graph comes out.

`botorch_causal` itself exports `DrBO`, `OrderSearch` and `bootstrap`.
"""
