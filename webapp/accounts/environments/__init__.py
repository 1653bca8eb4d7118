"""Environments: who may see, run and approve on some inventories and credentials."""
