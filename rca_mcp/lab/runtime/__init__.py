"""Runs an application's services on a virtual clock. Nothing here knows which code is at fault.

Each request runs to its end in order of arrival, and books its time on the workers and databases that it uses.
So rows and replies never depend on latency, and a run can be saved or copied between any two requests.
"""
