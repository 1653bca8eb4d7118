from webapp.named.models import NamedThing


class Credential(NamedThing):
    __tablename__ = "credentials"
