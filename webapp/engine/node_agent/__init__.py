"""The process of `playdeck node`: it runs a server's jobs in local workers, and relays them."""
