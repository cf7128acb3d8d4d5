"""Event extraction as a decision process.

Read `decisions.py` and `process.py` first: they define the task, and `strategies.py` and
`nested.py` its passes for arguments. `expert.py` answers it from the gold annotations, `batch.py`
steps many episodes as arrays, and `single.py` and `vector.py` are the Gymnasium envs.
"""
