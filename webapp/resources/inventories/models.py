from webapp.core.named.models import NamedThing


class Inventory(NamedThing):
    __tablename__ = "inventories"
