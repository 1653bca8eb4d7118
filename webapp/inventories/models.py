from webapp.named.models import NamedThing


class Inventory(NamedThing):
    __tablename__ = "inventories"
