"""The browser lab: a local server that reruns an experiment while a slider moves."""
